import type { LogLevel, ResultStatus, RunError } from '../protocol/messages';
import type { SkippedRun } from '../worker/events';
import type { Logger } from '../worker/logger';

/** One attempt, or one slot that did not run. It is kept up to date while the attempt goes on. */
export interface TestRun {
  taskId: string;
  scheduledAt: Date;
  /** 0 for a slot that did not run. */
  attempt: number;
  /** Undefined for a slot that did not run. */
  shard: { index: number; total: number } | undefined;
  status: 'running' | ResultStatus | SkippedRun['status'];
  startedAt: Date | undefined;
  durationMs: number | undefined;
  /** As a server would store it: after a trip through JSON. */
  result: unknown;
  error: RunError | null;
  reason: string | null;
  logs: { level: LogLevel; message: string }[];
  progress: number | undefined;
}

export function newRecord(fields: Pick<TestRun, 'taskId' | 'scheduledAt'> & Partial<TestRun>): TestRun {
  return {
    attempt: 0,
    shard: undefined,
    status: 'running',
    startedAt: undefined,
    durationMs: undefined,
    result: undefined,
    error: null,
    reason: null,
    logs: [],
    progress: undefined,
    ...fields,
  };
}

export function checkDeclared(taskId: string | undefined, tasks: ReadonlyMap<string, unknown>): string {
  const ids = [...tasks.keys()];
  if (taskId === undefined ? ids.length === 1 : tasks.has(taskId)) return taskId ?? ids[0]!;
  const problem = taskId === undefined ? 'Name the task to run' : `There is no task "${taskId}"`;
  throw new Error(`${problem}; the tasks are ${ids.slice(0, 20).join(', ')}`);
}

export const SILENT: Logger = { info(): void {}, warn(): void {}, error(): void {} };
