// Importing again. No state is ever changed, and what has been cut over belongs to Belfry, where it may have been edited.
import { isDeepStrictEqual } from 'node:util';
import type { TaskView } from '../../protocol/api';
import type { TaskEntry } from '../../protocol/documents';
import type { TaskState } from '../../task/options';

export interface Outcome {
  task: TaskEntry;
  state: TaskState;
  action: 'create' | 'update' | 'unchanged' | 'kept';
  notes: string[];
}

/** What the server has: definitions as exported, and the tasks as listed. */
export interface Present {
  definitions: ReadonlyMap<string, TaskEntry>;
  views: ReadonlyMap<string, TaskView>;
}

export function reconciler({ definitions, views }: Present, overwrite: boolean): (task: TaskEntry) => Outcome {
  const movedApps = new Set(
    [...views.values()].flatMap((view) => (view.xxlJob && view.state === 'active' ? view.app : [])),
  );

  function reconcile(wanted: TaskEntry): Outcome {
    const stored = definitions.get(wanted.taskId);
    const view = views.get(wanted.taskId);
    if (!view) {
      const isLate = movedApps.has(wanted.app) && wanted.initialState === 'shadow';
      const notes = isLate ? ['It is new in an app that has been cut over. It runs once you resume it.'] : [];
      return { task: wanted, state: wanted.initialState!, action: 'create', notes };
    }
    const { state } = view;
    const keep = (note: string): Outcome => ({ task: stored ?? wanted, state, action: 'kept', notes: [note] });
    if (!stored?.xxlJob)
      return keep('Its id belongs to a task that did not come from XXL-JOB, which is left as it is.');
    if (stored.app !== wanted.app) return keep('It has moved to another group. Delete the task, and import again.');

    const notes: string[] = [];
    if (state === 'shadow' && wanted.initialState === 'paused')
      notes.push('It is stopped in XXL-JOB, but in shadow here. Pause it, unless it was stopped for the cut-over.');
    if (state === 'paused' && wanted.initialState === 'shadow')
      notes.push('It runs in XXL-JOB, but is paused here. Put it in shadow if it is to move with its app.');
    const task = { ...wanted, initialState: stored.initialState };
    // The old centre's next time moves on with every run.
    if (task.fixedRate !== undefined && task.fixedRate === stored.fixedRate) task.startAt = stored.startAt;
    if (isDeepStrictEqual(JSON.parse(JSON.stringify(task)), stored)) return { task, state, action: 'unchanged', notes };
    if (!overwrite && (state === 'active' || (state === 'paused' && movedApps.has(stored.app))))
      return keep('It differs from XXL-JOB, but has been cut over, and is left as it is. --overwrite replaces it.');
    return { task, state, action: 'update', notes };
  }

  return reconcile;
}
