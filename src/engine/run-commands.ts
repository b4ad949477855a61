// What people ask of runs: trigger, cancel, retry.
import { insertRuns, lockRuns, type NewRun, runsOfKey, takeKey } from '../store/runs';
import type { RunRow } from '../store/tables';
import { listWorkers } from '../store/workers';
import type { KnownTask } from './catalog';
import { CLAIM_AHEAD_MS } from './claimer';
import type { Engine } from './engine';
import { Refused } from './errors';
import { retryRuns } from './finish';
import { KEYED } from './held-run';
import { slotRun } from './new-runs';
import { placing, unplaced } from './placement';
import { stopRuns, untilStopped } from './stop-runs';
import { noSuchTask } from './task-commands';

export interface Trigger {
  /** JSON text, in place of the task's. */
  params?: string | undefined;
  at?: number | undefined;
  /** The same key gives the same runs. */
  key?: string | undefined;
  workerId?: string | undefined;
}

let turn = 0;

/** Returns the ids of the runs, one for each shard. */
export async function triggerTask(
  engine: Engine,
  taskId: string,
  { params, at, key, workerId }: Trigger,
): Promise<string[]> {
  const { database, catalog, roster, clock, lease } = engine;
  const task = (await catalog.current(database.changes, [taskId])).get(taskId);
  if (!task) throw noSuchTask(taskId);
  if (workerId !== undefined) await checkTarget(engine, task, workerId);

  const { ids, leftWaiting } = await placing(engine, database.changes, async (tx, placement) => {
    const now = Math.floor(clock.now());
    const slot = at ?? now;
    const origin = key === undefined ? lease.nextId() : KEYED + key;
    if (key !== undefined && !(await takeKey(tx, { taskId, origin, slot })))
      return { ids: await runsOfKey(tx, taskId, origin) };

    const target = workerId ?? null;
    const workers = roster.eligible(task, target);
    const shardTotal = task.shards === 'workers' ? Math.max(1, workers.length) : task.shards;
    const cause = at === undefined ? 'trigger' : 'delayed';
    // The claimer takes what must wait: for its time, for a worker, for a resume, or behind a backlog.
    const atOnce = workers.length > 0 && cause === 'trigger' && !workers.some(({ session }) => session?.backedUp);
    turn++;
    const runs = Array.from({ length: shardTotal }, (_, shard): NewRun => {
      const run = {
        ...slotRun(lease.nextId(), task, slot, shard, shardTotal, Math.max(slot, now)),
        origin,
        cause,
        target,
        params: params ?? null,
      } as const;
      return { ...run, ...(atOnce ? placement.place(task, run, workers, turn) : unplaced(run.dueAt)) };
    });
    await insertRuns(tx, runs);
    return { ids: runs.map((run) => run.id), leftWaiting: !atOnce && slot < now + 2 * CLAIM_AHEAD_MS };
  });
  if (leftWaiting) engine.claimer.duty.kick();
  return ids;
}

async function checkTarget(engine: Engine, task: KnownTask, workerId: string): Promise<void> {
  const worker = (await listWorkers(engine.database.changes, task.app)).find(({ id }) => id === workerId);
  if (!worker) throw new Refused('invalid', `App "${task.app}" has no live worker "${workerId}"`);
  if (!(await engine.manifests.handlers(worker.app, worker.manifest))?.has(task.handler)) {
    throw new Refused('invalid', `Worker "${workerId}" does not declare the handler "${task.handler}"`);
  }
}

export function noSuchRun(id: string): Refused {
  return new Refused('notFound', `There is no run ${id}`);
}

/** Cancelling a run that is already cancelled changes nothing. */
export async function cancelRun(engine: Engine, run: RunRow): Promise<void> {
  const db = engine.database.changes;
  const { id } = run;
  if (isFinished(run) && run.status !== 'cancelled')
    throw new Refused('conflict', `Run ${id} has already ended as ${run.status}`);
  await untilStopped(engine, await db.transaction((tx) => stopRuns(engine, tx, [id], 'cancel')), 'cancel');
}

/** Gives a run that did not succeed one more attempt, now. */
export async function retryRun(engine: Engine, { id }: RunRow): Promise<void> {
  await engine.database.changes.transaction(async (tx) => {
    const [row] = await lockRuns(tx, [id]);
    if (!row) throw noSuchRun(id);
    if (!isFinished(row)) throw new Refused('conflict', `Run ${id} has not ended yet`);
    if (row.status === 'succeeded' || row.status === 'shadowed' || row.missed !== null) {
      throw new Refused('conflict', `A ${row.status} record cannot be retried. Trigger the task instead.`);
    }
    if ((await engine.catalog.current(tx, [row.taskId])).size === 0) throw noSuchTask(row.taskId);
    // A planned run that was cancelled may not be due yet.
    await retryRuns(tx, [{ row, dueAt: Math.max(row.slot, Math.floor(engine.clock.now())) }]);
  });
  engine.claimer.duty.kick();
}

function isFinished({ status, epoch }: RunRow): boolean {
  return status !== 'waiting' && epoch === null;
}
