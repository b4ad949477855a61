// Changes to tasks that people ask for. Each returns only once it holds on every server, and is audited as made by `by`,
// to whom the tasks of other apps do not exist. Checking the role is the caller's part.
import { setTimeout as sleep } from 'node:timers/promises';
import { audit } from '../access/audit';
import { type Principal, sees } from '../access/principal';
import { batches } from '../store/batch';
import type { Db } from '../store/db';
import { runsByKey } from '../store/executions';
import { updateApp } from '../store/manifests';
import { insertRuns, unfinishedRuns } from '../store/runs';
import { deleteTasks, type StoredTask } from '../store/tasks';
import { listWorkers } from '../store/workers';
import { checkDefinition } from '../task/check';
import type { Definition, TaskState } from '../task/options';
import { requireCalendars } from './calendar-commands';
import type { Engine } from './engine';
import { noAccess, Refused } from './errors';
import { unsoundChanges } from './graph';
import { declaresTasks } from './hosted';
import { saveNeeds, vetHostedChange } from './hosted-tasks';
import { overlay, type Overrides, overridesOf } from './overrides';
import { requireVisibleParents } from './parent-access';
import { LOOK_AHEAD_MS } from './planner';
import { lockTasks, overdueRecord, saveTasks, type TaskDraft } from './save-tasks';
import { pauseRuns, stopRuns, stopTasks, untilStopped } from './stop-runs';
import { taskEntry } from './task-audit';

/** Time for a run that was due just before the reply to be on its way. */
const RELEASE_MARGIN_MS = 100;

const STATE_ACTIONS: Record<TaskState, string> = { paused: 'task.pause', active: 'task.resume', shadow: 'task.shadow' };

export function noSuchTask(taskId: string): Refused {
  return new Refused('notFound', `There is no task "${taskId}"`);
}

export async function putTask(
  engine: Engine,
  by: Principal,
  app: string,
  definition: Definition,
): Promise<{ task: StoredTask; created: boolean }> {
  const { taskId } = definition;
  if (!sees(by, app)) throw noAccess(by, app);
  let created = false;
  const [task] = await changeTasks(engine, by, 'task.update', [taskId], (_, before) => {
    if (before && before.app !== app) {
      const owner = sees(by, before.app) ? `app "${before.app}"` : 'another app';
      throw new Refused('conflict', `The task id "${taskId}" belongs to ${owner}`);
    }
    if (before?.source === 'code' && !before.orphaned) {
      throw new Refused(
        'conflict',
        `Task "${taskId}" is defined in code. Change it there, or override single options with PATCH.`,
      );
    }
    created = !before;
    const state = before?.state ?? definition.initialState ?? 'active';
    return { taskId, app, source: 'api', definition: JSON.stringify(definition), overrides: null, state, orphaned: 0 };
  });
  return { task: task!, created };
}

/** A null in `patch` clears that override. */
export async function overrideTask(
  engine: Engine,
  by: Principal,
  taskId: string,
  patch: Record<string, unknown>,
): Promise<StoredTask> {
  const entries = Object.entries(patch);
  const [task] = await changeTasks(engine, by, 'task.override', [taskId], (_, before) => {
    if (!before || !sees(by, before.app)) throw noSuchTask(taskId);
    const wanted: Record<string, unknown> = overlay(
      overridesOf(before),
      Object.fromEntries(entries.filter(([, value]) => value !== null)),
    );
    for (const [name, value] of entries) if (value === null) wanted[name] = undefined;
    const names = Object.keys(wanted).filter((name) => wanted[name] !== undefined);
    const overrides: Overrides = Object.fromEntries(names.map((name) => [name, wanted[name]]));

    const checked: Record<string, unknown> = checkDefinition(
      overlay(JSON.parse(before.definition) as Definition, overrides),
    );
    return {
      ...before,
      overrides:
        names.length > 0 ? JSON.stringify(Object.fromEntries(names.map((name) => [name, checked[name]]))) : null,
    };
  });
  return task!;
}

export function setTaskState(
  engine: Engine,
  by: Principal,
  taskIds: string[],
  state: TaskState,
): Promise<StoredTask[]> {
  return changeTasks(engine, by, STATE_ACTIONS[state], taskIds, (taskId, before) => {
    if (!before || !sees(by, before.app)) throw noSuchTask(taskId);
    return { ...before, state };
  });
}

/** Its history stays. */
export async function deleteTask(engine: Engine, by: Principal, taskId: string): Promise<void> {
  const db = engine.database.changes;
  const asked = await db.transaction(async (tx) => {
    const before = (await lockTasks(tx, [taskId])).get(taskId);
    if (!before || !sees(by, before.app)) throw noSuchTask(taskId);
    if (before.source === 'code' && !before.orphaned && (await listWorkers(tx, before.app)).some(declaresTasks)) {
      throw new Refused(
        'conflict',
        `Task "${taskId}" is declared by running code. Remove it there first, or pause it.`,
      );
    }
    const overdue = overdueRecord(engine, before, Math.floor(engine.clock.now()));
    await insertRuns(tx, overdue ? [overdue] : []);
    await deleteTasks(tx, [taskId]);
    await saveNeeds(engine, tx, [{ before }]);
    await forgetApplied(tx, before);
    await audit(tx, engine.clock, by, [taskEntry('task.delete', before, undefined)]);
    return stopTasks(engine, tx, [before], 'delete');
  });
  // There may be a million, so each batch commits by itself. Any that a crash leaves are cancelled when they fall due.
  for (const ids of batches(await unfinishedRuns(db, [taskId], 'delayed'), () => 0)) {
    asked.push(...(await db.transaction((tx) => stopRuns(engine, tx, ids, 'delete'))));
  }
  await untilStopped(engine, asked, 'delete');
}

/** When the last slot planned for any of the tasks is due, which jitter may have made later than the slot. */
async function lastDueTime(db: Db, tasks: StoredTask[]): Promise<number> {
  const keys = tasks.map(({ taskId, plannedAt }) => ({ taskId, slot: plannedAt, origin: '' }));
  const runs = [...(await runsByKey(db, keys)).values()].flat().filter(({ attempt }) => attempt === 1);
  return [...keys.map(({ slot }) => slot), ...runs.map(({ dueAt }) => dueAt)].reduce((a, b) => Math.max(a, b), 0);
}

/** So that the task returns when code that declares it does, even the very same code. */
async function forgetApplied(tx: Db, task: StoredTask): Promise<void> {
  if (task.source === 'code') await updateApp(tx, { app: task.app }, { applied: '' });
}

/** All of the changes are made, or none. */
async function changeTasks(
  engine: Engine,
  by: Principal,
  action: string,
  taskIds: string[],
  change: (taskId: string, before: StoredTask | undefined) => TaskDraft,
): Promise<StoredTask[]> {
  const { saved, existing, asked } = await engine.database.changes.transaction(async (tx) => {
    const stored = await lockTasks(tx, taskIds);
    const changes = taskIds.map((taskId) => ({
      before: stored.get(taskId),
      after: vetHostedChange(by, stored.get(taskId), change(taskId, stored.get(taskId))),
    }));
    await requireVisibleParents(tx, by, changes);
    for (const error of (await unsoundChanges(engine, tx, changes)).values()) throw error;
    await requireCalendars(tx, changes);
    const entries = changes.map(({ before, after }) => taskEntry(before ? action : 'task.create', before, after));
    await audit(tx, engine.clock, by, entries);
    const pausing = changes.flatMap(({ before, after }) => (before && after.state === 'paused' ? before : []));
    return {
      saved: await saveTasks(engine, tx, changes),
      existing: changes.flatMap(({ before, after }) =>
        before ? [{ ...before, paused: before.state === 'paused' || after.state === 'paused' }] : [],
      ),
      asked: await pauseRuns(engine, tx, pausing),
    };
  });

  if (saved.some(({ nextAt }) => nextAt !== null && nextAt < engine.clock.now() + 2 * LOOK_AHEAD_MS))
    engine.planner.duty.kick();
  for (const { app } of existing) engine.claimer.wake(app);
  if (asked.length > 0) await untilStopped(engine, asked, 'pause');
  // Slots planned under the old definition stand, so the reply waits until the last of them has passed.
  const lastPlanned = await lastDueTime(
    engine.database.changes,
    existing.filter(({ paused }) => !paused),
  );
  const wait = Math.min(lastPlanned + RELEASE_MARGIN_MS - engine.clock.now(), 2 * LOOK_AHEAD_MS);
  if (wait > 0) await sleep(wait);
  return saved;
}
