import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

// Measurements run one at a time, so one stack holds everything that is running.
const cleanups: (() => unknown)[] = [];

/** Has `cleanup` run when the enclosing `scoped` call ends, or when the benchmark is interrupted. */
export function defer(cleanup: () => unknown): void {
  cleanups.push(cleanup);
}

export async function unwind(depth = 0): Promise<void> {
  while (cleanups.length > depth) {
    try {
      await cleanups.pop()?.();
    } catch (error) {
      console.error('Could not clean up:', error);
    }
  }
}

export async function scoped<T>(work: () => Promise<T>): Promise<T> {
  const depth = cleanups.length;
  try {
    return await work();
  } finally {
    await unwind(depth);
  }
}

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'belfry-bench-'));
  defer(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
