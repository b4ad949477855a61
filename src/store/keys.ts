// The idempotency keys of triggers.
import { type Db, inBatches } from './db';
import { type RunKey, runsByKey, type RunSummary } from './executions';

/** Returns how many were new. They are taken in order, so that two batches which share some cannot deadlock. */
export function takeKeys(tx: Db, keys: RunKey[]): Promise<number> {
  return tx.insert(
    'belfryKeys',
    keys.toSorted((a, b) => (a.origin < b.origin ? -1 : 1)),
    'ignore',
  );
}

/** The runs that triggers with these keys made, by origin and in order of shard. */
export async function runsOfKeys(db: Db, taskId: string, origins: string[]): Promise<Map<string, RunSummary[]>> {
  const keys = await inBatches(origins, (some) =>
    db.query
      .selectFrom('belfryKeys')
      .selectAll()
      .where('taskId', '=', taskId)
      .where(db.oneOf('origin', some))
      .execute(),
  );
  return new Map([...(await runsByKey(db, keys)).values()].map((runs) => [runs[0]!.origin, runs]));
}
