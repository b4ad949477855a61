// Limits guesses at passwords. The counts are in the database, so they hold across servers and restarts.
import type { Db } from '../store/db';
import { forgetTries, returnTry, takeTry } from '../store/login-tries';
import { hashOf } from './secrets';

const WINDOW_MS = 15 * 60_000;
/** The limit for a name is well above the pair's, so that one address cannot lock a user out. */
const LIMITS = { address: 100, pair: 10, name: 50 };

export class Throttled extends Error {
  constructor(readonly seconds: number) {
    const minutes = Math.ceil(seconds / 60);
    super(`Too many wrong passwords. Try again in ${minutes} ${minutes === 1 ? 'minute' : 'minutes'}.`);
  }
}

/** A try is counted before `check` runs, so guesses sent together gain nothing. One that succeeds is given back. */
export async function throttled<T>(
  db: Db,
  now: number,
  { name, address }: { name: string; address: string },
  check: () => Promise<T | undefined>,
): Promise<T | undefined> {
  const taken: string[] = [];
  async function giveBack(): Promise<void> {
    for (const subject of taken) await returnTry(db, subject);
  }

  await forgetTries(db, now);
  for (const [kind, ...parts] of [
    ['address', address],
    ['pair', address, name],
    ['name', name],
  ] as const) {
    const subject = hashOf(JSON.stringify([kind, ...parts]));
    const blockedUntil = await takeTry(db, subject, LIMITS[kind], now + WINDOW_MS);
    if (blockedUntil !== undefined) {
      await giveBack();
      throw new Throttled(Math.max(1, Math.ceil((blockedUntil - now) / 1000)));
    }
    taken.push(subject);
  }
  const result = await check();
  if (result !== undefined) await giveBack();
  return result;
}

export function liftThrottles(db: Db): Promise<void> {
  return forgetTries(db, Number.MAX_SAFE_INTEGER);
}
