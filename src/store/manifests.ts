import { batches } from './batch';
import type { Db } from './db';
import type { Tables } from './tables';

/** A task as one build declares it: the JSON of its definition, and when that definition was first seen. */
export type Declaration = [taskId: string, definition: string, since: number];
export type AppRow = Tables['belfryApps'];

/** A manifest's id is the hash of its content, so servers that store one together write the same parts. */
export async function insertManifest(
  db: Db,
  app: string,
  id: string,
  declarations: Declaration[],
  now: number,
): Promise<void> {
  const parts = declarations.length > 0 ? [...batches(declarations, ([, definition]) => definition.length)] : [[]];
  for (const [part, some] of parts.entries()) {
    const row = { app, id, part, parts: parts.length, declarations: JSON.stringify(some), createdAt: now };
    await db.insert('belfryManifests', [row], 'ignore');
  }
}

/** Undefined unless every part is stored. */
export async function readManifest(db: Db, app: string, id: string): Promise<Declaration[] | undefined> {
  const rows = await db.query
    .selectFrom('belfryManifests')
    .select(['parts', 'declarations'])
    .where('app', '=', app)
    .where('id', '=', id)
    .execute();
  if (rows.length !== rows[0]?.parts) return undefined;
  return rows.flatMap((row) => JSON.parse(row.declarations) as Declaration[]);
}

/** Newest first. */
export function listManifests(db: Db, app: string): Promise<{ id: string; createdAt: number }[]> {
  return db.query
    .selectFrom('belfryManifests')
    .select(['id', 'createdAt'])
    .where('app', '=', app)
    .where('part', '=', 0)
    .orderBy('createdAt', 'desc')
    .execute();
}

export async function deleteManifests(db: Db, app: string, ids: string[]): Promise<void> {
  if (ids.length > 0)
    await db.query.deleteFrom('belfryManifests').where('app', '=', app).where(db.oneOf('id', ids)).execute();
}

export function listApps(db: Db): Promise<Pick<AppRow, 'app' | 'applied'>[]> {
  return db.query.selectFrom('belfryApps').select(['app', 'applied']).execute();
}

export function readApp(db: Db, app: string): Promise<AppRow | undefined> {
  return db.query.selectFrom('belfryApps').selectAll().where('app', '=', app).executeTakeFirst();
}

export async function insertAppIfNew(db: Db, app: string): Promise<void> {
  await db.insert('belfryApps', [{ app, applied: '', refused: '[]' }], 'ignore');
}

/** With `applied`, only if that is still the app's; the row then stays locked to the end of the transaction. */
export async function updateApp(
  db: Db,
  where: { app: string; applied?: string },
  set: Partial<AppRow>,
): Promise<boolean> {
  return (await db.update('belfryApps', [{ where, set }])) === 1;
}
