import type { SessionRow, UserRow } from './access-tables';
import type { Db } from './db';

export function listUsers(db: Db, after: string = ''): Promise<UserRow[]> {
  return db.query.selectFrom('belfryUsers').selectAll().where('name', '>', after).orderBy('name').execute();
}

/** In a transaction it also locks the user. */
export function readUser(db: Db, name: string): Promise<UserRow | undefined> {
  const select = db.query.selectFrom('belfryUsers').selectAll().where('name', '=', name);
  return (db.query.isTransaction ? db.locking(select) : select).executeTakeFirst();
}

export async function insertUserIfNew(db: Db, user: UserRow): Promise<boolean> {
  return (await db.insert('belfryUsers', [user], 'ignore')) === 1;
}

export async function updateUser(db: Db, name: string, set: Partial<UserRow>): Promise<void> {
  await db.update('belfryUsers', [{ where: { name }, set }]);
}

export async function deleteUser(tx: Db, name: string): Promise<void> {
  await tx.query.deleteFrom('belfryUsers').where('name', '=', name).execute();
}

export async function insertSession(db: Db, session: SessionRow): Promise<void> {
  await db.insert('belfrySessions', [session]);
}

export function readSession(db: Db, hash: string): Promise<SessionRow | undefined> {
  return db.query.selectFrom('belfrySessions').selectAll().where('hash', '=', hash).executeTakeFirst();
}

export async function updateSession(db: Db, hash: string, set: Partial<SessionRow>): Promise<void> {
  await db.update('belfrySessions', [{ where: { hash }, set }]);
}

export async function deleteSession(db: Db, hash: string): Promise<void> {
  await db.query.deleteFrom('belfrySessions').where('hash', '=', hash).execute();
}

export async function deleteExpiredSessions(db: Db, now: number): Promise<void> {
  await db.query.deleteFrom('belfrySessions').where('expiresAt', '<=', now).execute();
}
