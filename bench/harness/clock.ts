import { setTimeout as sleep } from 'node:timers/promises';

const ORIGIN = performance.timeOrigin;

/** Epoch milliseconds with their fraction, comparable between processes of one machine. */
export function now(): number {
  return ORIGIN + performance.now();
}

/** In steps, because Linux lets a wait overrun by up to 0.5% of its length. */
export async function sleepUntil(time: number): Promise<void> {
  while (now() < time) await sleep(Math.min(1000, time - now()));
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
