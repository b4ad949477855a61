import { type RawBuilder, sql, type SqlBool } from 'kysely';
import type { IncidentKind } from '../protocol/alerts';
import type { IncidentRow } from './alert-tables';
import { type Db, inBatches } from './db';
import { type Apps, inApps, unindexed, unionAll } from './scope';
import type { RunRow } from './tables';

export const INCIDENT_BATCH = 1000;
const BRANCHES = 100;

/** The kinds that make a task count as failing. */
export const FAILING: readonly IncidentKind[] = ['failed', 'lost'];

export type Notice = Pick<
  RunRow,
  'id' | 'taskId' | 'app' | 'slot' | 'shard' | 'status' | 'error' | 'reason' | 'missed'
> & {
  notice: number;
};

/** Ended runs that alerts have yet to look at, oldest first. */
export function readNotices(db: Db, limit: number): Promise<Notice[]> {
  const oldest = db.query.selectFrom('belfryUnsuccessful').select(['runId', 'notice']).where('notice', '>=', 0);
  return db.query
    .selectFrom(oldest.orderBy('notice').limit(limit).as('u'))
    .innerJoin('belfryRuns as r', 'r.id', 'u.runId')
    .select([
      'r.id',
      'r.taskId',
      'r.app',
      'r.slot',
      'r.shard',
      'r.status',
      'r.reason',
      'r.missed',
      'r.error',
      'u.notice',
    ])
    .orderBy('u.notice')
    .$narrowType<{ notice: number }>()
    .execute();
}

/** A run that has since been retried and has ended again keeps its new notice. */
export async function clearNotices(tx: Db, notices: Notice[]): Promise<void> {
  await tx.update(
    'belfryUnsuccessful',
    notices.map(({ id, notice }) => ({ where: { runId: id, notice }, set: { notice: null } })),
  );
}

/** The ids of those of the skipped runs that end a row of `times` slots, all skipped for one reason. */
export async function skippedInARow(db: Db, runs: Notice[], times: number): Promise<Set<string>> {
  const counts = new Map<string, number>();
  for (let from = 0; from < runs.length; from += BRANCHES) {
    const some = runs.slice(from, from + BRANCHES);
    const branches = some.map(({ taskId, slot, shard }, index) =>
      db.query
        .selectFrom('belfryRuns')
        .select([sql.lit(index).as('branch'), 'status', 'reason'])
        .where('taskId', '=', taskId)
        .where('slot', '<=', slot)
        .where('shard', '=', shard)
        .where('origin', '=', '')
        .orderBy('slot', 'desc')
        .limit(times),
    );
    const { rows } = await sql<Pick<RunRow, 'status' | 'reason'> & { branch: number }>`${unionAll(branches)}`.execute(
      db.query,
    );
    for (const { branch, status, reason } of rows) {
      const run = some[branch]!;
      if (status === 'skipped' && reason === run.reason) counts.set(run.id, (counts.get(run.id) ?? 0) + 1);
    }
  }
  return new Set([...counts].flatMap(([id, count]) => (count === times ? [id] : [])));
}

export function openIncidentsOf(db: Db, subjects: string[]): Promise<IncidentRow[]> {
  return inBatches(subjects, (some) =>
    db.query.selectFrom('belfryIncidents').selectAll().where(db.oneOf('open', some)).execute(),
  );
}

/** The subjects' open incidents, and those closed ones that are no older than the id. */
export async function incidentsOf(db: Db, subjects: string[], sinceId: string): Promise<IncidentRow[]> {
  const all = db.query.selectFrom('belfryIncidents').selectAll();
  const closed = all
    .where(sql<SqlBool>`id >= ${db.dialect.value(sinceId, 'id')}`)
    .where(unindexed(sql`closed_at is not null`));
  return [
    ...(await openIncidentsOf(db, subjects)),
    ...(await inBatches(subjects, (some) => closed.where(db.oneOf('subject', some)).execute())),
  ];
}

export function readIncidents(db: Db, ids: string[]): Promise<IncidentRow[]> {
  return inBatches(ids, (some) =>
    db.query.selectFrom('belfryIncidents').selectAll().where(db.oneOf('id', some)).execute(),
  );
}

export async function insertIncidents(tx: Db, incidents: IncidentRow[]): Promise<void> {
  await tx.insert('belfryIncidents', incidents);
}

/** All have the same columns. */
export async function updateIncidents(tx: Db, incidents: (Partial<IncidentRow> & { id: string })[]): Promise<void> {
  await tx.update(
    'belfryIncidents',
    incidents.map(({ id, ...set }) => ({ where: { id }, set })),
  );
}

/** An open incident whose trouble is over. Unless it `recovered`, its task was deleted or paused, which is no news. */
export type Settled = Pick<IncidentRow, 'id' | 'subject' | 'since'> & { recovered: boolean };

/** Of the kinds that a run opens: every shard has succeeded, of a later slot or trigger, or of the one that had not. */
export async function settledByRuns(db: Db, kinds: readonly IncidentKind[], now: number): Promise<Settled[]> {
  const whole = sql`${unindexed(sql`r.status = 'succeeded'`)} and (r.shard_total = 1 or (
    select 1 from belfry_runs as s where s.task_id = r.task_id and s.slot = r.slot
      and ${unindexed(sql`s.origin = r.origin and s.status <> 'succeeded'`)} limit 1) is null)`;
  const { rows } = await sql<Pick<IncidentRow, 'id' | 'subject' | 'since'> & { moot: number }>`
    select * from (
      select i.id, i.subject, i.since,
        case when t.task_id is null or (t.state <> 'active' and i.kind not in (${sql.join(FAILING)})) then 1 else 0 end as moot,
        case when i.since + i.calm_ms <= ${now} then coalesce(
          (select 1 from belfry_runs as r where r.id = i.run_id and ${whole}),
          (select 1 from belfry_runs as r where r.task_id = i.subject and r.slot >= i.since and ${whole} order by r.slot limit 1)
        ) end as mended
      from belfry_incidents as i left join belfry_tasks as t on t.task_id = i.subject
      where i.closed_at is null and i.kind in (${sql.join(kinds)})
    ) as o where moot = 1 or mended = 1 limit ${sql.lit(INCIDENT_BATCH)}`.execute(db.query);
  return rows.map(({ moot, id, subject, since }) => ({ id, subject, since, recovered: !moot }));
}

export interface IncidentFilter {
  state?: 'open' | 'closed' | undefined;
  apps?: Apps;
  subject?: string | undefined;
  /** The id before which to begin. */
  before?: string | undefined;
}

/** Latest first. Those of no app, such as a calendar's, are everybody's. */
export function listIncidents(
  db: Db,
  { state, apps, subject, before }: IncidentFilter,
  limit: number,
): Promise<IncidentRow[]> {
  let select = db.query.selectFrom('belfryIncidents').selectAll().where(visible(db, apps));
  if (state) select = select.where('closedAt', state === 'open' ? 'is' : 'is not', null);
  if (subject !== undefined) select = select.where('subject', '=', subject);
  if (before !== undefined) select = select.where(sql<SqlBool>`id < ${db.dialect.value(before, 'id')}`);
  return select.orderBy('id', 'desc').limit(limit).execute();
}

export async function countOpenIncidents(db: Db, apps: Apps): Promise<Map<IncidentKind, number>> {
  const open = db.query.selectFrom('belfryIncidents').where('closedAt', 'is', null).where(visible(db, apps));
  const rows = await open
    .select(['kind', sql<number>`count(*)`.as('count')])
    .groupBy('kind')
    .execute();
  return new Map(rows.map(({ kind, count }) => [kind, count]));
}

function visible(db: Db, apps: Apps): RawBuilder<SqlBool> {
  return apps ? sql`(app is null or ${inApps(db, 'app', apps)})` : sql`true`;
}
