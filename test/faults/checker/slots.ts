import type { Run } from '../history';
import { type Evidence, groupBy, show, type TaskSpec } from './evidence';
import { periodsOf, rateOf } from './timeline';

/** Promise 1: every slot has one run for each shard, or is counted in one `missed` record. */
export function* everySlotOnce(evidence: Evidence): Iterable<string> {
  const runsOf = groupBy(evidence.runs, (run) => run.taskId);
  for (const task of evidence.tasks) {
    const runs = runsOf.get(task.taskId) ?? [];
    if (task.dependsOn) continue;
    yield* scheduledSlots(
      task,
      runs.filter((run) => run.origin === ''),
      evidence,
    );
    for (const [origin, shards] of groupBy(runs, (run) => run.origin)) {
      if (origin !== '' && !isWhole(task, shards)) yield `a trigger has not one run for each shard: ${show(shards)}`;
    }
  }
}

export function isWhole(task: TaskSpec, shards: Run[]): boolean {
  const total = task.shards === 'workers' ? shards[0].shardTotal : (task.shards ?? 1);
  const indexes = new Set(
    shards.filter((run) => run.shardTotal === total && run.shard < total).map((run) => run.shard),
  );
  return shards.length === total && indexes.size === total;
}

function* scheduledSlots(task: TaskSpec, runs: Run[], evidence: Evidence): Iterable<string> {
  const { taskId } = task;
  const { window } = evidence;
  const rate = rateOf(task);
  const accounted = new Set<number>();
  for (const shards of groupBy(runs, (run) => String(run.slot)).values()) {
    const [{ slot, missed, status }] = shards;
    if (missed === null ? !isWhole(task, shards) : shards.length > 1)
      yield `a slot has not one run for each shard: ${show(shards)}`;
    if (status === 'missed' && task.misfire === 'runAll') yield `missed in spite of runAll: ${show(shards)}`;
    for (let index = 0; index < (missed ?? 1); index++) {
      const covered = slot + index * (rate ?? 0);
      if (accounted.has(covered)) yield `slot ${covered} of ${taskId} is accounted for twice`;
      accounted.add(covered);
    }
  }

  if (task.fixedDelay !== undefined && !runs.some((run) => run.slot > window.to))
    yield `${taskId} stopped firing after ${show(runs.at(-1))}`;
  if (rate === undefined) return;
  const periods = periodsOf(task, evidence);
  for (const { from, to, paused, phase } of periods) {
    if (paused) continue;
    const first = (Math.floor((Math.max(from, window.from) - phase) / rate) + 1) * rate + phase;
    for (let slot = first; slot <= Math.min(to, window.to); slot += rate)
      if (!accounted.has(slot)) yield `slot ${slot} of ${taskId} is not accounted for`;
  }
  for (const slot of accounted)
    if (!periods.some(({ phase }) => slot % rate === phase)) yield `${slot} is no slot of ${taskId}`;
}
