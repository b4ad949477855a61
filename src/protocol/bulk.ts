import type { TaskState } from '../task/options';

/** `POST /tasks/pause`, `/tasks/resume` and `/tasks/shadow` take `taskIds`, or else `app`, `tag` or both. */
export interface TaskSelection {
  taskIds?: string[];
  app?: string;
  tag?: string;
  /** Only the tasks that are in this state. */
  state?: TaskState;
}

export interface StateChanges {
  changed: { taskId: string; from: TaskState }[];
  /** How many were in that state already. */
  unchanged: number;
  /** Moving an app or a tag into or out of shadow leaves its paused tasks alone, and so do later changes by app or tag. */
  leftPaused: string[];
}
