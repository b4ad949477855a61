import { BATCH_ROWS } from './batch';
import { type Db, inBatches } from './db';
import { type ClockRow, PARKED } from './tables';

export type DueClock = Pick<ClockRow, 'taskId' | 'version' | 'plannedAt' | 'turn'> & { nextAt: number };

export async function earliestWake(db: Db): Promise<number | undefined> {
  const select = db.query.selectFrom('belfryClocks').select('wakeAt').where('wakeAt', '<', PARKED);
  return (await select.orderBy('wakeAt').limit(1).executeTakeFirst())?.wakeAt ?? undefined;
}

/** Passes over clocks that another server is planning or changing. */
export function lockDueClocks(tx: Db, until: number, limit: number): Promise<DueClock[]> {
  const select = tx.query
    .selectFrom('belfryClocks')
    .select(['taskId', 'version', 'nextAt', 'plannedAt', 'turn'])
    .where('wakeAt', '<=', until)
    .orderBy('wakeAt')
    .limit(limit)
    .$narrowType<{ nextAt: number }>();
  return tx.locking(select, 'skipLocked').execute();
}

export function lockClocks(tx: Db, taskIds: readonly string[]): Promise<ClockRow[]> {
  return inBatches(taskIds.toSorted(), (some) =>
    tx
      .locking(
        tx.query
          .selectFrom('belfryClocks')
          .selectAll()
          .where(tx.byKey('taskId', some, 'key'))
          .orderBy('taskId'),
      )
      .execute(),
  );
}

export function readVersions(db: Db, taskIds: readonly string[]): Promise<Pick<ClockRow, 'taskId' | 'version'>[]> {
  return inBatches(taskIds, (some) =>
    db.query.selectFrom('belfryClocks').select(['taskId', 'version']).where(db.oneOf('taskId', some)).execute(),
  );
}

/** The caller holds their locks. All have the same columns. */
export async function updateClocks(tx: Db, clocks: (Partial<ClockRow> & { taskId: string })[]): Promise<void> {
  await tx.update(
    'belfryClocks',
    clocks.map(({ taskId, ...set }) => ({ where: { taskId }, set })),
  );
}

/** Wakes one batch, and says whether there may be more. */
export function wakeClocks(db: Db, apps: string[]): Promise<boolean> {
  return db.transaction(async (tx) => {
    const select = tx.query.selectFrom('belfryClocks').select(['taskId', 'nextAt']).where('wakeAt', '=', PARKED);
    const parked = await tx.locking(select.where(tx.oneOf('app', apps)).limit(BATCH_ROWS)).execute();
    await updateClocks(
      tx,
      parked.map(({ taskId, nextAt }) => ({ taskId, wakeAt: nextAt })),
    );
    return parked.length === BATCH_ROWS;
  });
}
