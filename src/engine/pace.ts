import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 1;

/**
 * Requests share a thread with the dispatcher. A long loop awaits the returned function at each turn, and so never holds
 * the thread for much more than a slice.
 */
export function pacer(): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < SLICE_MS) return;
    await setImmediate();
    since = performance.now();
  };
}

export async function mapPaced<Item, Result>(items: readonly Item[], map: (item: Item) => Result): Promise<Result[]> {
  const pace = pacer();
  const results: Result[] = [];
  for (const item of items) {
    results.push(map(item));
    await pace();
  }
  return results;
}
