// All that the checker goes by. Slots are on the database's clock; every other time is the true time.
import type { TaskOptions } from '../../../dist/index.js';
import type { Run } from '../history';
import type { Start } from '../ledger';

/** What a handler of worker.mjs does. By default it returns at once. */
export interface Behaviour {
  /** It takes `ms`, and up to `spread` more. */
  ms?: number;
  spread?: number;
  /** It ignores its signal. */
  stubborn?: boolean;
  /** It blocks the event loop. */
  blockMs?: number;
  /** It goes on until `Cluster.release`. */
  held?: boolean;
  failRate?: number;
  /** This many attempts of each run fail. */
  failAttempts?: number;
}

/** Durations are numbers, and the only cron expression with slots to check is EVERY_SECOND. */
export type TaskSpec = TaskOptions & { fixedRate?: number; startAt?: string; behaviour?: Behaviour };

export const EVERY_SECOND = '* * * * * ?';

export interface Span {
  from: number;
  to: number;
}

export interface ClockStep {
  at: number;
  /** The database's clock minus the true time, from then on. */
  offset: number;
}

/** A request, repeated until it was acknowledged. Those to one task follow one another. */
export type Change = { taskId: string; askedAt: number; ackedAt: number } & (
  | { kind: 'pause' | 'resume' }
  /** Moves the task's slots to this many milliseconds after each multiple of its rate. */
  | { kind: 'edit'; phase: number }
  | { kind: 'trigger'; runIds: string[]; key?: string; at?: number }
  /** `attempt` is the one that the reply showed. */
  | { kind: 'cancel'; runId: string; attempt: number }
);

export interface WorkerLife {
  id: string;
  endedAt: number;
  /** It was killed, or could reach no server before its time to drain ran out. */
  killed: boolean;
  /** When faults aimed at this worker kept it out of touch for long enough to be presumed dead. */
  absences: Span[];
}

export interface Evidence {
  tasks: TaskSpec[];
  /** Every slot in it must be accounted for, and every run due by its end must be finished. */
  window: Span;
  starts: Start[];
  runs: Run[];
  workers: WorkerLife[];
  changes: Change[];
  clockSteps: ClockStep[];
}

/** Yields a sentence for each breach of one promise. */
export type Check = (evidence: Evidence) => Iterable<string>;

export function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return groups;
}

export const byId = <Item extends { id: string }>(items: Item[]): Map<string, Item> =>
  new Map(items.map((item) => [item.id, item]));

export const tasksById = ({ tasks }: Evidence): Map<string, TaskSpec> =>
  new Map(tasks.map((task) => [task.taskId, task]));

export const show = (value: unknown): string => JSON.stringify(value);
