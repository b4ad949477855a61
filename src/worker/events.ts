import { EventEmitter } from 'node:events';
import type { ResultStatus, RunError } from '../protocol/messages';
import type { TaskContext } from './context';
import { encodeError } from './encode';
import type { Logger } from './logger';

/** Only a `ready` worker is given runs. */
export type WorkerStatus = 'connecting' | 'ready' | 'refused' | 'draining' | 'stopped' | 'disabled';

export type RunInfo = Pick<TaskContext, 'runId' | 'taskId' | 'scheduledAt' | 'attempt' | 'shard'>;

export interface FinishedRun extends RunInfo {
  readonly status: ResultStatus;
  readonly durationMs: number;
  /** As it is stored. */
  readonly result: unknown;
  readonly error: RunError | null;
  readonly reason: string | null;
}

export interface SkippedRun {
  readonly taskId: string;
  readonly scheduledAt: Date;
  readonly status: 'skipped' | 'missed' | 'cancelled' | 'shadowed';
  readonly reason: string;
}

export interface WorkerEvents {
  status: [status: WorkerStatus];
  /** Nacos mode: `isLeader` has changed. */
  leader: [isLeader: boolean];
  started: [run: RunInfo];
  /** Once for each attempt. */
  finished: [run: FinishedRun];
  /** A slot did not run, in a mode with no history to say so. */
  skipped: [run: SkippedRun];
}

export class WorkerEmitter extends EventEmitter<WorkerEvents> {
  readonly #logger: Logger;

  constructor(logger: Logger) {
    super();
    this.#logger = logger;
  }

  /** Like `emit`, but a listener that throws or rejects is logged, and disturbs nothing else. */
  announce<Name extends keyof WorkerEvents>(name: Name, ...values: WorkerEvents[Name]): void {
    const report = (error: unknown): void => {
      const { stack, message } = encodeError(error);
      this.#logger.error(`A listener for "${name}" failed: ${stack ?? message}`);
    };
    for (const listener of (this as EventEmitter).rawListeners(name)) {
      try {
        const returned: unknown = Reflect.apply(listener, this, values);
        if (returned instanceof Promise) returned.catch(report);
      } catch (error) {
        report(error);
      }
    }
  }
}
