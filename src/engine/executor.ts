import type { Hello } from '../protocol/messages';
import type { HeldRun } from './held-run';

/** One connection to something that runs attempts. The engine knows no other way to reach code. */
export interface Executor {
  /** These are coming: prepare, but start nothing. */
  stage(runs: readonly HeldRun[]): void;
  /** Start these now. It is asked at most once for an attempt, and `now` is the cluster's time. */
  release(runs: readonly HeldRun[], now: number): void;
  /** These staged runs will not be released. */
  drop(runs: readonly HeldRun[]): void;
  abort(run: HeldRun, reason: string): void;
  /** The session is over. */
  close(): void;
}

/** What a worker says of itself when it joins. */
export type WorkerInfo = Omit<Hello, 'type' | 'protocol'>;
