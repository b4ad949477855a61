import { type Run, UNFINISHED } from '../history';
import { type Evidence, groupBy, show, tasksById } from './evidence';
import { isWhole } from './slots';

/** A dependant runs once after all its parents have succeeded, or once after each, with their results. One slot is one execution. */
export function* dependantsOnce(evidence: Evidence): Iterable<string> {
  const tasks = tasksById(evidence);
  const dependants = evidence.tasks.filter((task) => task.dependsOn);
  const parentsOf = ({ dependsOn }: (typeof dependants)[0]): string[] => Object.values(dependsOn!).flat();
  const involved = new Set(dependants.flatMap((task) => [task.taskId, ...parentsOf(task)]));
  const starts = groupBy(
    evidence.starts.filter(({ taskId }) => involved.has(taskId)),
    ({ runId }) => runId,
  );
  const records = evidence.runs.filter(({ taskId, missed }) => involved.has(taskId) && missed === null);

  for (const execution of groupBy(records, ({ slot }) => String(slot)).values()) {
    if (execution[0].slot > evidence.window.to || execution.some(({ status }) => UNFINISHED.includes(status))) continue;
    const runsOf = (taskId: string): Run[] => execution.filter((run) => run.taskId === taskId);
    const succeeded = (taskId: string): boolean =>
      runsOf(taskId).length > 0 &&
      isWhole(tasks.get(taskId)!, runsOf(taskId)) &&
      runsOf(taskId).every(({ status }) => status === 'succeeded');

    for (const task of dependants) {
      const parents = parentsOf(task);
      const anyOf = !Array.isArray(task.dependsOn);
      const owed = anyOf ? parents.filter(succeeded).length : Number(parents.every(succeeded));
      const released = runsOf(task.taskId).filter(({ status }) => status !== 'skipped');
      const times = [...groupBy(released, ({ origin }) => origin).values()];
      if (times.length !== owed || !times.every((shards) => isWhole(task, shards)))
        yield `${task.taskId} ran ${times.length} times, not ${owed}: ${show(execution)}`;

      for (const start of released.flatMap(({ id }) => starts.get(id) ?? [])) {
        const given = anyOf ? Object.keys(start.inputs ?? {}).slice(0, 1) : parents;
        const inputs = given.map((id) => runsOf(id).sort((a, b) => a.shard - b.shard));
        const right = inputs.every(
          (shards, index) => show(start.inputs?.[given[index]]) === `[${shards.map((run) => run.result)}]`,
        );
        const after = inputs.flat().every(({ id }) => (starts.get(id)?.at(-1)?.endedAt ?? Infinity) <= start.at);
        if (given.length === 0 || !right || !after) yield `it did not follow its parents: ${show([start, execution])}`;
      }
    }
  }
}
