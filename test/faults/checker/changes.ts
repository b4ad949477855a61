import { byId, type Evidence, groupBy, show } from './evidence';
import { periodsOf, rateOf } from './timeline';

/** Promise 4: what was acknowledged holds. */
export function* changesHold(evidence: Evidence): Iterable<string> {
  const runs = byId(evidence.runs);
  const startsOf = groupBy(evidence.starts, (start) => start.taskId);
  const changed = new Set(evidence.changes.map((change) => change.taskId));

  for (const task of evidence.tasks.filter(({ taskId }) => changed.has(taskId))) {
    const periods = periodsOf(task, evidence);
    const rate = rateOf(task);
    for (const start of startsOf.get(task.taskId) ?? []) {
      const period = periods.find(({ from, to }) => start.slot > from && start.slot < to);
      if (!period || runs.get(start.runId)?.origin !== '') continue;
      if (period.paused) yield `a slot ran while paused: ${show([start, period])}`;
      else if (rate && start.slot % rate !== period.phase)
        yield `a slot of an old schedule ran: ${show([start, period])}`;
    }
  }

  const keyed = groupBy(
    evidence.runs.filter((run) => run.origin.startsWith('key:')),
    (run) => `${run.taskId} ${run.origin}`,
  );
  for (const change of evidence.changes) {
    if (change.kind === 'trigger') {
      const { taskId, runIds, key, at } = change;
      const made = runIds.map((id) => runs.get(id));
      if (made.length === 0 || made.some((run) => !run || (at !== undefined && run.slot !== at)))
        yield `a trigger was lost: ${show([change, made])}`;
      else if (key !== undefined && keyed.get(`${taskId} key:${key}`)?.length !== runIds.length)
        yield `a key made other runs too: ${show(change)}`;
    } else if (change.kind === 'cancel' && runs.get(change.runId)?.attempt !== change.attempt) {
      yield `a cancelled run was tried again: ${show([change, runs.get(change.runId)])}`;
    }
  }
}
