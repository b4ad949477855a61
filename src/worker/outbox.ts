import type { LogLine, Progress, Result, WorkerMessage } from '../protocol/messages';
import { monotonicClock } from './clock';
import type { RunSpec } from './context';

type ResultsMessage = Extract<WorkerMessage, { type: 'results' }>;

const BATCH_RESULTS = 2500;
const BATCH_LINES = 10_000;
// Sizes here are characters, which is near enough to bytes, and free to count.
const BATCH_SIZE = 4 * 1024 * 1024;
const UNSENT_LOG_SIZE = 16 * 1024 * 1024;
const ENTRY_SIZE = 100;
const OUTPUT_EVERY_MS = 100;
/** With this many batches unanswered, logs and progress wait, and progress overwrites itself. */
const BACKLOG = 20;
const DROPPED = '[lines are dropped here: they came faster than a server could take them]';

class Batch<Run> {
  readonly results: Result[] = [];
  readonly logs: LogLine[] = [];
  readonly progress: Progress[] = [];
  /** Whose results these are. */
  readonly runs: Run[] = [];
  size: number = 0;
  logSize: number = 0;
}

/** Gathers results, logs and progress into batches, and keeps each batch until it is acknowledged. */
export class Outbox<Run extends RunSpec> {
  private open = new Batch<Run>();
  private readonly unacknowledged = new Map<number, Batch<Run>>();
  private readonly progress = new Map<Run, number>();
  /** Attempts whose last line is the marker for dropped lines. */
  private readonly dropping = new WeakSet<Run>();
  private lastBatch: number = 0;
  private logSize: number = 0;
  private send: ((message: ResultsMessage) => void) | undefined;
  private cancelTimer: (() => void) | undefined;

  get isEmpty(): boolean {
    return this.unacknowledged.size === 0 && this.open.size === 0;
  }

  /** Call `flush` after the last. */
  addResult(run: Run, result: Result): void {
    this.open.runs.push(run);
    this.open.results.push(result);
    this.grow((result[5]?.length ?? 0) + (result[6]?.length ?? 0) + ENTRY_SIZE);
  }

  addLog(run: Run, line: LogLine): void {
    if (this.logSize < UNSENT_LOG_SIZE) {
      this.dropping.delete(run);
    } else {
      if (this.dropping.has(run)) return;
      this.dropping.add(run);
      [line[4], line[5]] = ['warn', DROPPED];
    }
    const size = line[5].length + ENTRY_SIZE;
    this.logSize += size;
    this.open.logSize += size;
    this.open.logs.push(line);
    this.grow(size);
    this.flushLater();
  }

  setProgress(run: Run, fraction: number): void {
    this.progress.set(run, fraction);
    this.flushLater();
  }

  flush(): void {
    this.cancelTimer?.();
    this.cancelTimer = undefined;
    if (this.send && (this.open.size > 0 || this.progress.size > 0)) this.seal();
  }

  /** Returns the runs whose results are now safe. */
  acknowledge(id: number): Run[] {
    const batch = this.unacknowledged.get(id);
    if (!batch) return [];
    this.unacknowledged.delete(id);
    this.logSize -= batch.logSize;
    if (this.open.size > 0 || this.progress.size > 0) this.flushLater();
    return batch.runs;
  }

  connect(send: (message: ResultsMessage) => void): void {
    this.send = send;
    for (const [id, batch] of this.unacknowledged) this.transmit(id, batch);
    this.flush();
  }

  disconnect(): void {
    this.send = undefined;
  }

  private flushLater(): void {
    if (this.cancelTimer || !this.send || this.unacknowledged.size >= BACKLOG) return;
    this.cancelTimer = monotonicClock.after(OUTPUT_EVERY_MS, () => this.flush());
  }

  private grow(size: number): void {
    const { open } = this;
    open.size += size;
    if (open.size >= BATCH_SIZE || open.results.length >= BATCH_RESULTS || open.logs.length >= BATCH_LINES) this.seal();
  }

  private seal(): void {
    const batch = this.open;
    this.open = new Batch();
    for (const [run, fraction] of this.progress) batch.progress.push([run.runId, run.attempt, fraction]);
    this.progress.clear();
    this.unacknowledged.set(++this.lastBatch, batch);
    this.transmit(this.lastBatch, batch);
  }

  private transmit(batch: number, { results, logs, progress }: Batch<Run>): void {
    this.send?.({ type: 'results', batch, results, logs, progress });
  }
}
