// What people ask of runs: trigger, cancel, retry.
import { audit, type AuditEntry } from '../access/audit';
import { type Principal, sees } from '../access/principal';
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
  by: Principal,
  taskId: string,
  { params, at, key, workerId }: Trigger,
): Promise<string[]> {
  const { database, catalog, roster, clock, lease } = engine;
  const task = (await catalog.current(database.changes, [taskId])).get(taskId);
  if (!task || !sees(by, task.app)) throw noSuchTask(taskId);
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
    const runIds = runs.map((run) => run.id);
    // The runs hold the params, which may be large.
    const after = { runIds, key, workerId, at: at === undefined ? at : new Date(at), withParams: params !== undefined };
    await audit(tx, clock, by, [{ action: 'task.trigger', app: task.app, target: taskId, after }]);
    return { ids: runIds, leftWaiting: !atOnce && slot < now + 2 * CLAIM_AHEAD_MS };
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
export async function cancelRun(engine: Engine, by: Principal, run: RunRow): Promise<void> {
  const db = engine.database.changes;
  const { id } = run;
  if (isFinished(run) && run.status !== 'cancelled')
    throw new Refused('conflict', `Run ${id} has already ended as ${run.status}`);
  const asked = await db.transaction(async (tx) => {
    const [row] = await lockRuns(tx, [id]);
    if (row && !isFinished(row))
      await audit(tx, engine.clock, by, [runEntry('run.cancel', row, { status: 'cancelled' })]);
    return stopRuns(engine, tx, [id], 'cancel');
  });
  await untilStopped(engine, asked, 'cancel');
}

/** Gives a run that did not succeed one more attempt, now. */
export async function retryRun(engine: Engine, by: Principal, { id }: RunRow): Promise<void> {
  await engine.database.changes.transaction(async (tx) => {
    const [row] = await lockRuns(tx, [id]);
    if (!row) throw noSuchRun(id);
    if (!isFinished(row)) throw new Refused('conflict', `Run ${id} has not ended yet`);
    if (row.status === 'succeeded' || row.status === 'shadowed' || row.missed !== null) {
      throw new Refused('conflict', `A ${row.status} record cannot be retried. Trigger the task instead.`);
    }
    // The id may have passed to another app since.
    if ((await engine.catalog.current(tx, [row.taskId])).get(row.taskId)?.app !== row.app) throw noSuchTask(row.taskId);
    // A planned run that was cancelled may not be due yet.
    await retryRuns(tx, [{ row, dueAt: Math.max(row.slot, Math.floor(engine.clock.now())) }]);
    await audit(tx, engine.clock, by, [runEntry('run.retry', row, { status: 'pending', attempt: row.attempt + 1 })]);
  });
  engine.claimer.duty.kick();
}

function runEntry(action: string, run: RunRow, change: object): AuditEntry {
  const status = run.status === 'waiting' || run.status === 'assigned' ? 'pending' : run.status;
  const before = { status, attempt: run.attempt };
  return { action, app: run.app, target: run.id, before, after: { ...before, ...change } };
}

function isFinished({ status, epoch }: RunRow): boolean {
  return status !== 'waiting' && epoch === null;
}
