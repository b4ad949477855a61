import { dueTime, slotDueAfter } from '../../task/jitter';
import { dueSlots, MISFIRE_AFTER_MS, misfireCause, slotsDueBy } from '../../task/misfire';
import type { Task } from '../../task/task';
import type { LocalRun, LocalRuns } from './runs';
import { TimeQueue } from './time-queue';

/** Of one task's backlog, this many runs exist at a time. */
const BATCH = 100;

interface Entry {
  readonly task: Task;
  slot: number;
  /** The run for its next slot, if that has been prepared. */
  run: LocalRun | undefined;
  /** The slot after that of `run`. */
  following: number | undefined;
}

/**
 * The next slot of each task, for one shard index. It has no timer: its owner calls `release`.
 * A `fixedDelay` task is out of the queue while its run lasts, and so is a task that works through a backlog.
 */
export class Timetable {
  private readonly queue = new TimeQueue<Entry>();
  /** Out of the queue until a batch of their backlog has run. */
  private readonly backlogs = new Set<Entry>();
  private readonly delayed = new Map<Task, number | undefined>();

  constructor(
    private readonly runs: LocalRuns,
    private readonly shard: number,
    private readonly now: () => number,
    /** A task has come back into the queue. */
    private readonly changed: () => void,
  ) {}

  /** The earliest due time, or Infinity. */
  get next(): number {
    return this.queue.next;
  }

  /** Each `fixedDelay` task's next slot; undefined while its run lasts. */
  get delays(): ReadonlyMap<Task, number | undefined> {
    return this.delayed;
  }

  /** What `next` will be after `release(until)`, if no run takes any time. */
  nextAfter(until: number): number {
    let next = Infinity;
    const later = this.queue.visit(until, (entries) => {
      for (const { task, run, following } of entries) {
        const slot = run && following! > until ? following : slotDueAfter(task, until);
        if (slot !== undefined) next = Math.min(next, dueTime(task, slot));
      }
    });
    return Math.min(next, later);
  }

  add(task: Task, first: number | undefined): void {
    this.put({ task, slot: 0, run: undefined, following: undefined }, first);
  }

  /** Readies the runs of the earliest slot, so that releasing them is no more than calling their handlers. */
  prepare(): void {
    const entries = this.queue.peek();
    // Entries are only ever appended, so the unprepared ones are at the end.
    let from = entries.length;
    while (from > 0 && !entries[from - 1]!.run) from--;
    for (const entry of entries.slice(from)) {
      entry.run = this.runs.prepare(entry.task, this.shard, entry.slot);
      entry.following = entry.task.schedule!.next(entry.slot);
    }
  }

  /** Enters the runs of all slots up to and including `until`, which must not be in the future. */
  release(until: number): void {
    const now = this.now();
    while (this.next <= until) {
      if (now - this.next > MISFIRE_AFTER_MS) {
        for (const entry of this.queue.take()) this.catchUp(entry, now, until);
        continue;
      }
      this.prepare();
      const entries = this.queue.take();
      for (const entry of entries) this.enter(entry, entry.run!);
      // In a pass of its own, so that no handler waits for it.
      for (const entry of entries) if (entry.task.schedule!.delay === undefined) this.put(entry, entry.following);
    }
  }

  /** Reports the slots up to `until` as missed. The timetable is of no use afterwards. */
  forfeit(until: number, cause: string): void {
    const report = ({ task, slot }: Entry): void => {
      if (dueTime(task, slot) <= until) this.runs.missed(task, slotsDueBy(task, slot, until), cause);
    };
    this.backlogs.forEach(report);
    while (this.next <= until) this.queue.take().forEach(report);
  }

  private catchUp(entry: Entry, now: number, until: number): void {
    const { task } = entry;
    const { slots, missed, next } = dueSlots(task, entry.slot, now, until, BATCH);
    if (missed) this.runs.missed(task, missed, misfireCause(task));
    const runs = slots.map((slot) => this.runs.prepare(task, this.shard, slot));
    if (next !== undefined && dueTime(task, next) <= until) {
      entry.slot = next;
      this.backlogs.add(entry);
      runs.at(-1)!.done = (): void => {
        this.backlogs.delete(entry);
        this.comeBack(entry, next);
      };
    } else {
      this.put(entry, next);
    }
    for (const run of runs) this.enter(entry, run);
  }

  private enter(entry: Entry, run: LocalRun): void {
    const { task } = entry;
    if (task.schedule!.delay !== undefined) {
      this.delayed.set(task, undefined);
      run.done = (): void => this.comeBack(entry, task.schedule!.next(this.now()));
    }
    this.runs.enter(run);
  }

  private comeBack(entry: Entry, slot: number | undefined): void {
    this.put(entry, slot);
    this.changed();
  }

  private put(entry: Entry, slot: number | undefined): void {
    entry.run = undefined;
    if (slot === undefined) return void this.delayed.delete(entry.task);
    if (entry.task.schedule!.delay !== undefined) this.delayed.set(entry.task, slot);
    entry.slot = slot;
    this.queue.add(dueTime(entry.task, slot), entry);
  }
}
