import { setTimeout as sleep } from 'node:timers/promises';

export interface WaitOptions {
  /** Milliseconds. Generous by default: it costs time only when the test fails. */
  timeout?: number;
  interval?: number;
  /** What is awaited. A function is called at the deadline, so it can show the last state. */
  message?: string | (() => string);
}

type Falsy = false | 0 | '' | null | undefined;

/**
 * Polls until `condition` gives a truthy value, and returns that value. A throw counts as "not yet", and the
 * last one becomes the cause of the time-out. A condition that hangs does not outlast the deadline.
 */
export async function waitFor<T>(
  condition: () => T | Falsy | Promise<T | Falsy>,
  { timeout = 30_000, interval = 20, message }: WaitOptions = {},
): Promise<T> {
  // Made here so that its stack names the caller.
  const failure = new Error();
  let expired = false;
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => {
      expired = true;
      resolve(undefined);
    }, timeout);
  });
  for (;;) {
    try {
      const value = await Promise.race([condition(), deadline]);
      if (value) {
        clearTimeout(timer);
        return value;
      }
    } catch (error) {
      failure.cause = error;
    }
    if (expired) break;
    await sleep(interval);
  }
  const awaited = typeof message === 'function' ? message() : (message ?? condition.toString());
  failure.message = `Waited ${timeout} ms in vain for: ${awaited}`;
  throw failure;
}
