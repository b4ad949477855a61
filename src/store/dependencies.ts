import { sql } from 'kysely';
import { batches } from './batch';
import { type Db, inBatches } from './db';
import { type Fence, updateFenced } from './runs';
import { writeSetting } from './settings';
import type { RunRow, Tables } from './tables';

export type Edge = Tables['belfryDependencies'];

export function readEdges(db: Db, by: keyof Edge, taskIds: readonly string[]): Promise<Edge[]> {
  return inBatches(taskIds, (some) =>
    db.query.selectFrom('belfryDependencies').selectAll().where(db.oneOf(by, some)).execute(),
  );
}

/** Puts `edges` in place of the tasks' parents. */
export async function replaceEdges(tx: Db, taskIds: readonly string[], edges: readonly Edge[]): Promise<void> {
  for (const some of batches(taskIds, () => 0)) {
    await tx.query.deleteFrom('belfryDependencies').where(tx.oneOf('taskId', some)).execute();
  }
  await tx.insert('belfryDependencies', edges);
}

/** Whoever adds edges holds this lock, so that two apps cannot each add half of a cycle. */
export function lockGraph(tx: Db): Promise<void> {
  return writeSetting(tx, 'graphLock', '');
}

/** Like `updateFenced`, but leaves out the runs of tasks that have dependants. */
export function updateUnlessParent(db: Db, changes: { where: Fence; set: Partial<RunRow> }[]): Promise<number> {
  return updateFenced(db, changes, sql`not exists (select 1 from belfry_dependencies d where d.parent_id = t.task_id)`);
}
