import type { Task } from './task';

/** A slot later than this follows the misfire policy. Any other just runs. */
export const MISFIRE_AFTER_MS = 10_000;

export interface MissedSlots {
  first: number;
  last: number;
  count: number;
}

export interface DueSlots {
  /** To be run, oldest first. */
  slots: number[];
  missed: MissedSlots | undefined;
  /** The first slot not dealt with. Undefined when the schedule has ended, or waits for a run to end. */
  next: number | undefined;
}

/** Sorts the slots from `first` to `until` into those that run, at most `limit`, and those that are only counted. */
export function dueSlots(task: Task, first: number, now: number, until: number, limit: number): DueSlots {
  const { schedule, misfire } = task;
  if (!schedule) return { slots: [], missed: undefined, next: undefined };
  if (schedule.delay !== undefined) {
    return first <= until
      ? { slots: [first], missed: undefined, next: undefined }
      : { slots: [], missed: undefined, next: first };
  }

  let next: number | undefined = first;
  let missed: MissedSlots | undefined;
  if (misfire !== 'runAll' && first < now - MISFIRE_AFTER_MS) {
    let late = slotsFrom(task, first, now - MISFIRE_AFTER_MS - 1);
    if (misfire === 'runOnce') {
      next = late.last;
      late = slotsFrom(task, first, late.last - 1);
    } else {
      next = schedule.next(late.last);
    }
    if (late.count > 0) missed = late;
  }

  const slots: number[] = [];
  for (; next !== undefined && next <= until && slots.length < limit; next = schedule.next(next)) slots.push(next);
  return { slots, missed, next };
}

/** The slot `first` and those that follow it, up to and including `until`. */
export function slotsFrom(task: Task, first: number, until: number): MissedSlots {
  if (first > until) return { first, last: first, count: 0 };
  const rest = task.schedule?.between(first, until);
  return { first, last: rest?.last ?? first, count: 1 + (rest?.count ?? 0) };
}

/** Whether a slot that was already planned, to start at `dueAt`, must now be recorded as missed. */
export function hasMisfired(task: Task, slot: number, dueAt: number, now: number): boolean {
  if (now - dueAt <= MISFIRE_AFTER_MS || task.misfire === 'runAll' || task.schedule?.delay !== undefined) return false;
  return task.misfire === 'skip' || (task.schedule?.next(slot) ?? Infinity) < now - MISFIRE_AFTER_MS;
}

export function missedReason({ first, last, count }: MissedSlots, cause: string): string {
  if (count === 1) return `1 slot was missed: ${cause}`;
  return `${count} slots from ${new Date(first).toISOString()} to ${new Date(last).toISOString()} were missed: ${cause}`;
}

export function misfireCause(task: Task): string {
  return `more than ${MISFIRE_AFTER_MS / 1000} s late, and the misfire policy is ${task.misfire}`;
}
