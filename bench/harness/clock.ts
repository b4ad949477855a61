import { setTimeout as sleep } from 'node:timers/promises';

const ORIGIN = performance.timeOrigin;

/** Epoch milliseconds with their fraction, comparable between processes of one machine. */
export function now(): number {
  return ORIGIN + performance.now();
}

export async function sleepUntil(time: number): Promise<void> {
  await sleep(Math.max(0, time - now()));
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = now();
  await work();
  return now() - began;
}

/** Polls until `done` holds, and says whether it did by the deadline. */
export async function poll(done: () => Promise<boolean>, deadline: number, interval = 50): Promise<boolean> {
  while (!(await done())) {
    if (now() > deadline) return false;
    await sleep(interval);
  }
  return true;
}
