import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Pacer } from '../../dist/executors/http/pacer.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Starts a burst, of which the receiver answers so many each millisecond, on a fake clock. */
function burst(answersPerMs: number) {
  const open: (() => void)[] = [];
  const pacer = new Pacer<number>((_, ended) => open.push(ended));
  for (let call = 0; call < 2500; call++) pacer.add(call);
  let [ms, mostOpen] = [0, 0];
  for (; pacer.waiting.size > 0; ms++) {
    for (const ended of open.splice(0, answersPerMs)) ended();
    vi.advanceTimersByTime(1);
    mostOpen = Math.max(mostOpen, open.length);
  }
  return { ms, mostOpen };
}

test('a busy receiver is given fewer connections than a usual listen backlog', () => {
  for (const answersPerMs of [2, 5, 20]) expect(burst(answersPerMs).mostOpen).toBeLessThan(511);
});

test('calls that never end hold a whole burst back for only a few rounds', () => {
  expect(burst(0).ms).toBeLessThan(350);
});
