// The tables behind dependencies, calendars and backfills.
import type { BackfillState } from '../protocol/chains';
import { id, integer, key, nullable, table, text, time, word } from './columns';

export const CHAIN_TABLES = {
  /** What `dependsOn` says, for every task that is not orphaned. The parent need not exist. */
  belfryDependencies: table({ parentId: key, taskId: key }, ['parentId', 'taskId'], { task: { on: ['taskId'] } }),

  belfryCalendars: table(
    {
      name: key,
      version: id,
      definition: text,
      endDate: nullable(key),
      /** No run that was planned by this calendar is due later. */
      plannedAt: time,
      updatedAt: time,
    },
    ['name'],
  ),

  belfryBackfills: table(
    {
      id,
      taskId: key,
      state: word<BackfillState>(),
      fromAt: time,
      toAt: time,
      /** JSON: the schedule and calendar as they were at the start. */
      plan: text,
      /** The slot in hand. Null once the last has ended. */
      slot: nullable(time),
      total: integer,
      succeeded: integer,
      failed: integer,
      createdAt: time,
      endedAt: nullable(time),
    },
    ['id'],
    { task: { on: ['taskId', 'id'] } },
  ),
};
