import { sql } from 'kysely';
import type { Db } from './db';
import { type Apps, inApps } from './scope';
import type { ClockRow } from './tables';

export type ComingTask = Pick<ClockRow, 'taskId' | 'version' | 'nextAt'>;

/** Up to `limit` of the active tasks that may be due before `until`, and how many there are. */
export async function comingTasks(
  db: Db,
  apps: Apps,
  until: number,
  limit: number,
): Promise<{ tasks: ComingTask[]; count: number }> {
  const coming = db.query
    .selectFrom('belfryClocks as c')
    .innerJoin('belfryTasks as t', 't.taskId', 'c.taskId')
    .where(inApps(db, 't.app', apps))
    .where('t.state', '=', 'active')
    .where('t.orphaned', '=', 0)
    // A fixed delay has no next time while it runs.
    .where(({ or, eb }) => or([eb('c.nextAt', '<', until), eb('c.nextAt', 'is', null)]));
  const tasks = await coming.select(['c.taskId', 'c.version', 'c.nextAt']).limit(limit).execute();
  if (tasks.length < limit) return { tasks, count: tasks.length };
  return { tasks, ...(await coming.select(sql<number>`count(*)`.as('count')).executeTakeFirstOrThrow()) };
}
