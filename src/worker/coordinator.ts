import type { Refusal } from '../protocol/messages';
import type { Definition } from '../task/options';
import type { Clock } from './clock';
import type { RunSpec } from './context';
import type { SkippedRun } from './events';
import type { Logger } from './logger';
import type { Runner, RunnerListener } from './runner';

/** What decides when a worker's tasks run: a server, the embedded engine, Nacos, or a test. */
export interface Coordinator {
  /** Must not wait for a network. Throwing rejects `startWorker`: do that for a definition the mode cannot serve. */
  start(host: WorkerHost): Coordination;
}

/** One worker's coordinator at work. It keeps the process alive until it has drained or is abandoned. */
export interface Coordination {
  /** Called once. Start nothing new. Resolves when every handler has settled, its outcome is safe and all is closed. */
  drain(): Promise<void>;
  /** The drain ran out of time. Carry on with it, but start nothing and stop keeping the process alive. */
  abandon(): void;
}

/** The worker, as its coordinator sees it. */
export interface WorkerHost {
  readonly id: string;
  readonly app: string;
  readonly version: string | null;
  readonly labels: Record<string, string>;
  readonly canary: boolean;
  /** For the coordinator to enforce. */
  readonly concurrency: number | null;
  /** Checked, with the worker's defaults applied, and sorted by task id. */
  readonly definitions: Definition[];
  /** Never throws. */
  readonly logger: Required<Logger>;
  /** The runner emits `started` and `finished`, and logs failures. The default clock is `monotonicClock`. */
  createRunner<Run extends RunSpec>(listener: RunnerListener<Run>, clock?: Clock): Runner<Run>;
  /** Runs can start. Settles `ready`, and logs the refusals. Call it again after each outage. */
  registered(refused?: Refusal[]): void;
  /** The worker is not accepted as it is. Logs that, and rejects `ready`. */
  refused(message: string): void;
  /** No run can start until the next `registered`. */
  disconnected(): void;
  setLeader(isLeader: boolean): void;
  /** Emits `skipped`. */
  skipped(run: SkippedRun): void;
}
