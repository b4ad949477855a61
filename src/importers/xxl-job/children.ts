// XXL-JOB keeps a job's children with the parent, and fires them whether they are started or not. Belfry keeps a task's
// parents with the child, and a task has a schedule or parents, not both.
import type { TaskEntry } from '../../protocol/documents';
import { twinIdOf } from './job';
import { isScheduled, SCHEDULE_FIELDS } from './to-task';

/** The task that runs the job after each of `parents`: the task itself, or its twin if it has a schedule. */
export function followerOf(task: TaskEntry, parents: string[]): TaskEntry {
  const follower = { ...withoutSchedule(task), dependsOn: { anyOf: parents } };
  return isScheduled(task) ? { ...follower, taskId: twinIdOf(task.xxlJob!.jobId) } : follower;
}

export function withoutSchedule(task: TaskEntry): TaskEntry {
  const bare = { ...task };
  for (const name of SCHEDULE_FIELDS) delete bare[name];
  return bare;
}

/** Removes from `children` each link that closes a cycle, and returns those. The search starts at `roots`, in order. */
export function breakCycles(children: Map<number, number[]>, roots: number[]): { parent: number; child: number }[] {
  const broken: { parent: number; child: number }[] = [];
  const seen = new Map<number, 'onPath' | 'done'>();
  for (const root of roots) {
    const path: { id: number; left: number[] }[] = [];
    const enter = (id: number): void => {
      seen.set(id, 'onPath');
      path.push({ id, left: (children.get(id) ?? []).toReversed() });
    };
    if (!seen.has(root)) enter(root);
    for (let step; (step = path.at(-1));) {
      const child = step.left.pop();
      if (child === undefined) seen.set(path.pop()!.id, 'done');
      else if (seen.get(child) === 'onPath') broken.push({ parent: step.id, child });
      else if (!seen.has(child)) enter(child);
    }
  }
  for (const { parent, child } of broken) {
    const others = children.get(parent)!.filter((id) => id !== child);
    children.set(parent, others);
  }
  return broken;
}
