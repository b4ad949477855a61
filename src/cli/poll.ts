import { setTimeout as sleep } from 'node:timers/promises';
import type { RunStatus } from '../protocol/statuses';
import { note } from './output';

const PAUSE_MS = { first: 20, longest: 500 };
/** Long enough for a server to restart. */
const OUTAGE_MS = 60_000;

export function hasEnded({ status }: { status: RunStatus }): boolean {
  return status !== 'pending' && status !== 'running';
}

/** Repeats `step`, which may only read, until it returns something. It sits out a short outage of the server. */
export async function poll<T>(step: () => Promise<T | undefined>): Promise<T> {
  let failingSince: number | undefined;
  for (let pause = PAUSE_MS.first; ; pause = Math.min(1.5 * pause, PAUSE_MS.longest)) {
    try {
      const result = await step();
      if (result !== undefined) return result;
      failingSince = undefined;
    } catch (error) {
      const { status = 503, message } = error as Error & { status?: number };
      if (status < 502 || performance.now() - (failingSince ?? Infinity) > OUTAGE_MS) throw error;
      if (failingSince === undefined) note(`${message}\nTrying again for up to ${OUTAGE_MS / 1000} s.`);
      failingSince ??= performance.now();
    }
    await sleep(pause);
  }
}
