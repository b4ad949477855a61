import type { UserRole } from '../protocol/access';
import type { UserRow } from '../store/access-tables';
import type { Db } from '../store/db';
import { insertUserIfNew, readUser, updateUser } from '../store/users';
import { audit } from './audit';
import { hashPassword } from './passwords';
import { type Clock, type Principal, readApps, storeApps } from './principal';
import { liftThrottles } from './throttle';

export const FIRST_USER = 'admin';

/** As it is stored: a phone's capital letter or trailing space makes no other user. */
export function userName(typed: string): string {
  return typed.normalize('NFKC').trim().toLowerCase();
}

export function newUser(
  { name, role, apps = null }: { name: string; role: UserRole; apps?: readonly string[] | null | undefined },
  passwordHash: string,
  now: number,
): UserRow {
  return { name, passwordHash, role, apps: storeApps(apps), createdAt: Math.floor(now), lastLoginAt: null };
}

export function grantOf({ role, apps }: UserRow): { role: UserRole; apps: string[] | null } {
  return { role, apps: readApps(apps) };
}

/** Ends the user's sessions, which are bound to the hash. */
export async function setPassword(tx: Db, clock: Clock, by: Principal, name: string, hash: string): Promise<void> {
  await updateUser(tx, name, { passwordHash: hash });
  await audit(tx, clock, by, [{ action: 'user.password', target: name, after: { passwordChanged: true } }]);
}

/**
 * For whoever holds the database. It always leaves a way in: the first user is made again, or given back every right,
 * if need be. Returns false if there is no such user.
 */
export async function resetPassword(db: Db, by: Principal, name: string, password: string): Promise<boolean> {
  const hash = await hashPassword(password);
  const { now } = await db.query.selectNoFrom(db.dialect.now.as('now')).executeTakeFirstOrThrow();
  const clock = { now: (): number => now };
  return db.transaction(async (tx) => {
    const user = await readUser(tx, name);
    if (name === FIRST_USER) {
      const after = { role: 'admin', apps: null } as const;
      if (!(await insertUserIfNew(tx, newUser({ name, ...after }, hash, now)))) await updateUser(tx, name, after);
      const action = user ? 'user.update' : 'user.create';
      await audit(tx, clock, by, [{ action, target: name, before: user && grantOf(user), after }]);
    } else if (!user) return false;
    await setPassword(tx, clock, by, name, hash);
    await liftThrottles(tx);
    return true;
  });
}
