import { type Db, inBatches } from './db';
import type { Tables } from './tables';

export type BackfillRow = Tables['belfryBackfills'];

export async function insertBackfill(tx: Db, row: BackfillRow): Promise<void> {
  await tx.insert('belfryBackfills', [row]);
}

export function readBackfill(db: Db, id: string): Promise<BackfillRow | undefined> {
  return db.query.selectFrom('belfryBackfills').selectAll().where('id', '=', id).executeTakeFirst();
}

export function lockBackfills(tx: Db, ids: readonly string[]): Promise<BackfillRow[]> {
  return inBatches(ids, (some) =>
    tx.locking(tx.query.selectFrom('belfryBackfills').selectAll().where(tx.oneOf('id', some)).orderBy('id')).execute(),
  );
}

/** Latest first. */
export function listBackfills(
  db: Db,
  taskId: string,
  before: string | undefined,
  limit: number,
): Promise<BackfillRow[]> {
  return db.query
    .selectFrom('belfryBackfills')
    .selectAll()
    .where('taskId', '=', taskId)
    .$if(before !== undefined, (select) => select.where('id', '<', db.dialect.value(before, 'id').$castTo<string>()))
    .orderBy('id', 'desc')
    .limit(limit)
    .execute();
}

export function runningBackfills(db: Db, taskIds: readonly string[]): Promise<BackfillRow[]> {
  return inBatches(taskIds, (some) =>
    db.query
      .selectFrom('belfryBackfills')
      .selectAll()
      .where(db.oneOf('taskId', some))
      .where('state', '=', 'running')
      .execute(),
  );
}

/** Changes only those that are still running, and returns how many. All have the same columns. */
export function updateBackfills(db: Db, rows: (Partial<BackfillRow> & { id: string })[]): Promise<number> {
  return db.update(
    'belfryBackfills',
    rows.map(({ id, ...set }) => ({ where: { id, state: 'running' }, set })),
  );
}
