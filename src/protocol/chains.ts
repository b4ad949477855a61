// What the HTTP API takes and gives for dependencies, calendars, backfills and previews.
import type { CalendarDefinition, Weekday } from '../schedule/calendar';
import type { Instant, TaskOptions, TaskState } from '../task/options';
import type { RunStatus } from './statuses';

export interface GraphNode {
  taskId: string;
  /** False for a parent that no app has declared yet. Its `app` and `state` are then null. */
  registered: boolean;
  app: string | null;
  state: TaskState | null;
  orphaned: boolean;
  parents: string[];
  anyOf: boolean;
  /** Why it can never run as things stand. */
  problem: string | null;
}

/** A task and all that are linked to it by `dependsOn`, in either direction. */
export interface TaskGraph {
  nodes: GraphNode[];
  /** Only the nearest 1,000 tasks are given. */
  truncated: boolean;
}

export interface GraphRun {
  id: string;
  shard: { index: number; total: number };
  status: RunStatus;
  attempt: number;
  reason: string | null;
  startedAt: string | null;
  durationMs: number | null;
}

export interface ExecutionNode extends GraphNode {
  /** Of its runs together: unfinished before failed, and failed before succeeded. Null while it has none. */
  status: RunStatus | null;
  /** One for each shard; under an `anyOf`, for each parent too. */
  runs: GraphRun[];
}

/** All that one root slot or trigger set going. */
export interface ExecutionGraph {
  scheduledAt: string;
  nodes: ExecutionNode[];
  truncated: boolean;
}

/** Dates are `YYYY-MM-DD`. */
export interface CalendarInput {
  description?: string | null;
  /** Default: Monday to Friday. */
  weekdays?: Weekday[];
  /** Working days, whatever their weekday. */
  include?: string[];
  exclude?: string[];
  /** The last date that the lists cover. */
  endDate?: string | null;
}

export interface CalendarView extends CalendarDefinition {
  name: string;
  /** Set from 30 days before `endDate`. */
  warning: string | null;
  updatedAt: string;
}

/** `from` is included, `to` is not. */
export interface BackfillRange {
  from: Instant;
  to: Instant;
}

export interface BackfillPreview {
  slots: number;
  /** Further slots in the range, which the task's calendar leaves out. */
  excluded: number;
  first: string | null;
  /** The most slots that one backfill may have. */
  limit: number;
}

export type BackfillState = 'running' | 'finished' | 'cancelled';

export interface BackfillView {
  id: string;
  taskId: string;
  state: BackfillState;
  from: string;
  to: string;
  /** These three count slots. One has failed if any of its shards ended otherwise than in success. */
  total: number;
  succeeded: number;
  failed: number;
  /** The slot in hand, or the one at which it was cancelled. */
  current: string | null;
  createdAt: string;
  endedAt: string | null;
}

export interface PreviewInput {
  /** A draft of a task. Its `taskId` matters only to jitter. */
  options: Partial<TaskOptions>;
  /** Default: now. */
  after?: Instant;
  /** Up to 1,000. Default 5. */
  count?: number;
}

export interface SchedulePreview {
  /** The schedule in words. */
  description: { en: string; 'zh-CN': string };
  timeZone: string;
  /** The slots that will run. `dueAt` differs by the jitter. A fixed delay is shown as if runs took no time. */
  times: { scheduledAt: string; dueAt: string }[];
  /** The days among those that the calendar closes, each by its first slot; the first 100. */
  skipped: { scheduledAt: string; reason: string }[];
  warnings: string[];
}

export type { Weekday };
