import type { Db } from './db';
import type { LogRow, RunRow } from './tables';

/** A line that was sent twice is stored once. */
export async function insertLogs(db: Db, lines: LogRow[]): Promise<void> {
  await db.insert('belfryLogs', lines, 'ignore');
}

export function readLogs(
  db: Db,
  runId: string,
  after: Pick<LogRow, 'attempt' | 'line'>,
  limit: number,
): Promise<LogRow[]> {
  return db.query
    .selectFrom('belfryLogs')
    .selectAll()
    .where('runId', '=', runId)
    .where(({ or, and, eb }) =>
      or([eb('attempt', '>', after.attempt), and([eb('attempt', '=', after.attempt), eb('line', '>', after.line)])]),
    )
    .orderBy('attempt')
    .orderBy('line')
    .limit(limit)
    .execute();
}

export function readStatus(db: Db, runId: string): Promise<Pick<RunRow, 'status'> | undefined> {
  return db.query.selectFrom('belfryRuns').select('status').where('id', '=', runId).executeTakeFirst();
}
