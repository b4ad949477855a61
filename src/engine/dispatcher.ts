import type { ClusterClock } from './clock';
import type { HeldRun } from './held-run';

/** Holds staged runs by the millisecond in which they are due, and hands each back to its session at that time. */
export class Dispatcher {
  private readonly byTime = new Map<number, HeldRun[]>();
  /** Ascending. */
  private readonly times: number[] = [];
  private timer: NodeJS.Timeout | undefined;
  private immediate: NodeJS.Immediate | undefined;

  constructor(private readonly clock: ClusterClock) {}

  add(runs: readonly HeldRun[]): void {
    const earliest = this.times[0];
    for (const run of runs) {
      if (this.byTime.get(run.dueAt)?.push(run)) continue;
      this.byTime.set(run.dueAt, [run]);
      this.times.splice(this.times.findLastIndex((time) => time < run.dueAt) + 1, 0, run.dueAt);
    }
    if (this.times[0] !== earliest) this.arm();
  }

  arm(): void {
    this.stop();
    const wait = (this.times[0] ?? Infinity) - this.clock.now();
    // Going through setImmediate lets results that are already in a socket be read before overlap is judged.
    // A timer is only good to a millisecond, so the last one is waited out in the same way.
    if (wait < 1) this.immediate = setImmediate(() => this.dispatch());
    else if (wait < Infinity) this.timer = setTimeout(() => this.arm(), Math.min(Math.floor(wait), 1000));
  }

  stop(): void {
    clearTimeout(this.timer);
    clearImmediate(this.immediate);
  }

  private dispatch(): void {
    const now = this.clock.now();
    while (this.times.length > 0 && this.times[0]! <= now) {
      const time = this.times.shift()!;
      for (const run of this.byTime.get(time)!) run.session.due(run, now);
      this.byTime.delete(time);
    }
    this.arm();
  }
}
