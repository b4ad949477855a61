// What `GET /export` gives and `POST /apply` takes.
import type { CalendarDefinition } from '../schedule/calendar';
import type { Definition } from '../task/options';

export type TaskEntry = Definition & { app: string };

/** Gives an app the number by which scripts for XXL-JOB's admin endpoints know it. */
export interface XxlJobGroup {
  id: number;
  app: string;
  title?: string;
  /** These two go to the jobs that scripts add to the group. */
  addresses?: string[];
  timeZone?: string;
}

export interface TaskDocument {
  /** What the document speaks for, and so what `prune` may delete from. Default: the apps that its entries name. */
  apps?: string[] | 'all';
  calendars?: (Partial<CalendarDefinition> & { name: string })[];
  /** Tasks that are not defined in code. */
  tasks?: TaskEntry[];
  /** Options that sit on top of a task, from code or not. */
  overrides?: TaskEntry[];
  xxlJobGroups?: XxlJobGroup[];
}

export interface ApplyOptions {
  dryRun?: boolean | undefined;
  /** Deletes what the document leaves out. */
  prune?: boolean | undefined;
}

export const ENTRY_KINDS = ['calendar', 'task', 'override', 'xxlJobGroup'] as const;

export interface Difference {
  kind: (typeof ENTRY_KINDS)[number];
  name: string;
  action: 'create' | 'update' | 'delete';
  /** A side that lacks the field leaves it out. */
  fields: { name: string; before?: unknown; after?: unknown }[];
}

export interface ApplyResult {
  dryRun: boolean;
  changes: Difference[];
  unchanged: number;
  /** What `prune` would have deleted. */
  kept: Pick<Difference, 'kind' | 'name'>[];
}
