import type { Task } from './task';

const RETRIED = new Set(['failed', 'timedOut', 'lost']);

/**
 * How long to wait before the attempt after this one, or undefined if there is to be none.
 * Jitter adds up to a fifth, so that runs which failed together do not return together.
 */
export function retryDelay(
  task: Task,
  attempt: number,
  status: string,
  random: () => number = Math.random,
): number | undefined {
  if (!RETRIED.has(status) || attempt > task.retries) return undefined;
  const { initial, max, factor } = task.backoff;
  // The power may overflow, and zero times infinity is no number.
  if (initial === 0) return 0;
  return Math.round(Math.min(max, initial * factor ** (attempt - 1) * (1 + random() / 5)));
}
