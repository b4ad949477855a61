import type { Clock } from '../worker/clock';
import { TimeQueue } from '../worker/local/time-queue';

/** Time that moves only when it is told to. It replaces no global, so it is at home beside Vitest's and Jest's. */
export class FakeClock implements Clock {
  private readonly timers = new TimeQueue<{ action: (() => void) | undefined }>();
  private pending: (() => void)[] = [];

  constructor(public time: number) {}

  readonly now = (): number => this.time;

  /** When the earliest timer is due, or Infinity. */
  get next(): number {
    return this.timers.next;
  }

  after(ms: number, action: () => void): () => void {
    const timer: { action: (() => void) | undefined } = { action };
    this.timers.add(this.time + Math.max(0, ms), timer);
    return (): void => (timer.action = undefined);
  }

  soon(action: () => void): void {
    this.pending.push(action);
  }

  /** Does what `soon` was asked to. Returns whether there was anything. */
  runPending(): boolean {
    const { pending } = this;
    this.pending = [];
    for (const action of pending) action();
    return pending.length > 0;
  }

  runNextTimers(): void {
    for (const timer of this.timers.take()) timer.action?.();
  }
}
