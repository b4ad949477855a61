// What the console's overview and charts read. Everything is narrowed to the caller's apps.
import type { Instant } from '../task/options';
import type { IncidentView } from './alerts';
import type { FinalStatus, RunStatus } from './statuses';

/** The first few of a list that may be long. */
export interface Excerpt<Item> {
  count: number;
  items: Item[];
}

/** `GET /tasks?attention=`. A task is failing from a run that fails for good, or is lost, until one succeeds. */
export const ATTENTIONS = ['failing', 'overdue', 'orphaned'] as const;
export type Attention = (typeof ATTENTIONS)[number];

export interface TroubledTask {
  taskId: string;
  name: string;
  app: string;
  since: string;
  /** The latest error, or why the task does not run. */
  detail: string;
  /** The latest run that failed. */
  runId: string | null;
}

export interface AppSummary {
  app: string;
  tasks: number;
  paused: number;
  /** Those that can take runs. */
  workers: number;
}

/** `GET /overview?app=`. Each excerpt holds up to 20, the latest trouble first. */
export interface Overview {
  /** The cluster's clock. */
  now: string;
  apps: AppSummary[];
  failing: Excerpt<TroubledTask>;
  overdue: Excerpt<TroubledTask>;
  orphaned: Excerpt<TroubledTask>;
  /** Apps with active tasks that need a worker, and no worker to take them. */
  noWorkers: AppSummary[];
  /** The open ones. */
  incidents: Excerpt<IncidentView>;
  /** How many alert channels are enabled. With none, nobody is told of an incident. */
  channels: number;
}

export interface SeriesQuery {
  app?: string;
  taskId?: string;
  /** On `scheduledAt`. Default: the 24 hours before `to`. */
  from?: Instant;
  /** Default: now. */
  to?: Instant;
}

/** Runs that have ended, by when they were scheduled. `missed` counts slots. */
export interface SeriesPoint extends Record<FinalStatus, number> {
  /** The start of the step. */
  at: string;
  /** From due time to start. Null when nothing started. */
  lagAvgMs: number | null;
  lagMaxMs: number | null;
  durationAvgMs: number | null;
  durationMaxMs: number | null;
}

/** `GET /stats/series`. There is a point for every step, oldest first, and the step is chosen to give at most 200. */
export interface Series {
  stepMs: number;
  points: SeriesPoint[];
  /** Set when one task has too many runs to read: its points are complete only from this instant on. */
  completeFrom: string | null;
}

/** `GET /stats/upcoming?app=`: the runs that active tasks' schedules will make in the next 24 hours. */
export interface Upcoming {
  stepMs: number;
  points: { at: string; runs: number }[];
  total: number;
  /** Set when there are too many tasks to work through: the figures are scaled up from a part of them. */
  estimated: boolean;
}

/** `GET /tasks?recent=N` gives each task its latest N runs (up to 30), latest first. */
export interface RecentRun {
  id: string;
  status: RunStatus;
  scheduledAt: string;
  durationMs: number | null;
}

/** `GET /runs/{id}/logs/follow?cursor=`: answers as soon as there are new lines or the run has ended, else after 20 s. */
export interface LogTail<Line> {
  items: Line[];
  /** Pass it to the next call. */
  cursor: string;
  /** The run has ended, and these are the last of its lines. */
  done: boolean;
}
