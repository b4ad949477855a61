// Runs as people look for them.
import { sql } from 'kysely';
import { FINAL_STATUSES, type RunStatus } from '../protocol/statuses';
import type { Db } from './db';
import { readRuns } from './runs';
import { type AttemptRow, LIVE_STATUSES, type RunRow, type StoredStatus } from './tables';

export interface RunFilter {
  taskId?: string | undefined;
  apps?: readonly string[] | undefined;
  status?: RunStatus | undefined;
  /** On the slot: `from` is included, `to` is not. */
  from?: number | undefined;
  to?: number | undefined;
  /** The run after which to begin. */
  after?: Pick<RunRow, 'slot' | 'id'> | undefined;
}

/** Latest slot first. Scheduled runs that are only planned ahead of `now` are left out. */
export async function listRuns(db: Db, filter: RunFilter, now: number, limit: number): Promise<RunRow[]> {
  const { taskId, apps, status, from, to, after } = filter;
  if (apps?.length === 0) return [];
  let select = db.query
    .selectFrom('belfryRuns')
    .select(['id', 'slot'])
    .where(({ or, eb }) => or([eb('slot', '<=', now), eb('origin', '<>', ''), eb('status', '=', 'cancelled')]))
    .orderBy('slot', 'desc')
    .orderBy('id', 'desc')
    .limit(limit);
  if (taskId !== undefined) select = select.where('taskId', '=', taskId);
  if (apps) select = select.where(db.among('app', apps));
  if (from !== undefined) select = select.where('slot', '>=', from);
  if (to !== undefined) select = select.where('slot', '<', to);
  if (after)
    select = select
      .where('slot', '<=', after.slot)
      .where(({ or, eb }) => or([eb('slot', '<', after.slot), eb('id', '<', after.id)]));

  // No index has all runs in order of slot, but one has each status's. One statement, so that a run is seen once.
  const branches =
    taskId !== undefined && status === undefined
      ? [select]
      : storedStatuses(status).map((one) => select.where('status', '=', one));
  const union = sql.join(
    branches.map((branch, index) => sql`select * from ${branch} as ${sql.id(`b${index}`)}`),
    sql` union all `,
  );
  const { rows } = await sql<{ id: string }>`${union} order by slot desc, id desc limit ${sql.lit(limit)}`.execute(
    db.query,
  );

  const runs = new Map(
    (
      await readRuns(
        db,
        rows.map((row) => row.id),
      )
    ).map((run) => [run.id, run]),
  );
  return rows.flatMap(({ id }) => runs.get(id) ?? []);
}

function storedStatuses(status: RunStatus | undefined): StoredStatus[] {
  if (status === undefined) return [...LIVE_STATUSES, ...FINAL_STATUSES];
  return status === 'pending' ? ['waiting', 'assigned'] : [status];
}

export function readAttempts(db: Db, runId: string): Promise<AttemptRow[]> {
  return db.query.selectFrom('belfryAttempts').selectAll().where('runId', '=', runId).orderBy('attempt').execute();
}
