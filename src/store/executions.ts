// Runs looked up by their unique key. However many others share their task or slot, none of those is read.
import { type RawBuilder, sql } from 'kysely';
import { batches } from './batch';
import type { Db } from './db';
import type { RunRow } from './tables';

/** Names the runs of all shards. */
export type RunKey = Pick<RunRow, 'taskId' | 'slot' | 'origin'>;

export type RunSummary = RunKey &
  Pick<RunRow, 'id' | 'shard' | 'shardTotal' | 'status' | 'cause' | 'attempt' | 'dueAt' | 'reason'> &
  Pick<RunRow, 'startedAt' | 'durationMs'> & { resultBytes: number | null; inputsBytes: number | null };

/** Parts an execution's origin from the mark of a branch of it. No key holds a control character. */
export const BRANCH = '\n';
const AFTER_BRANCH = '\v';

export function nameOf({ taskId, slot, origin }: RunKey): string {
  return `${slot} ${taskId}\0${origin}`;
}

/** The runs of each key, by its `nameOf` and in order of shard. */
export async function runsByKey(db: Db, keys: readonly RunKey[]): Promise<Map<string, RunSummary[]>> {
  const unique = new Map(keys.map((key) => [nameOf(key), key]));
  const cells = [...unique.values()].map(({ taskId, slot, origin }) => [taskId, slot, origin, origin]);
  const runs = new Map<string, RunSummary[]>();
  for (const run of await select(db, cells, (origin) => sql`t.origin = ${origin}`)) {
    if (!runs.get(nameOf(run))?.push(run)) runs.set(nameOf(run), [run]);
  }
  return runs;
}

/** The runs of these keys and of all their branches, in order of shard. */
export function runsWithBranches(db: Db, keys: readonly RunKey[]): Promise<RunSummary[]> {
  const cells = keys.map(({ taskId, slot, origin }) => [taskId, slot, origin, origin + AFTER_BRANCH]);
  return select(db, cells, (from, to) => sql`t.origin >= ${from} and t.origin < ${to}`);
}

async function select(
  db: Db,
  keys: unknown[][],
  originTest: (from: unknown, to: unknown) => RawBuilder<unknown>,
): Promise<RunSummary[]> {
  const pages: RunSummary[][] = [];
  for (const some of batches(keys, () => 0)) {
    const { from, columns } = db.dialect.rows(
      (['key', 'time', 'key', 'key'] as const).map((kind, index) => ({ kind, values: some.map((key) => key[index]) })),
    );
    const test = sql`t.task_id = ${columns[0]} and t.slot = ${columns[1]} and ${originTest(columns[2], columns[3])}`;
    const runs =
      db.dialect.lookUpEach?.(sql`select * from belfry_runs as t where ${test}`) ?? sql`belfry_runs as t where ${test}`;
    const { rows } = await sql<RunSummary>`
      select t.id, t.task_id, t.slot, t.origin, t.shard, t.shard_total, t.status, t.cause, t.attempt, t.due_at, t.reason,
        t.started_at, t.duration_ms, octet_length(t.result) as result_bytes, octet_length(t.inputs) as inputs_bytes
      from ${from} cross join ${runs}`.execute(db.query);
    pages.push(rows);
  }
  return pages.flat().sort((a, b) => a.shard - b.shard);
}
