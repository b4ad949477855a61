import { dueTime } from './jitter';
import type { Task } from './task';

/** A slot later than this, counted from its due time, follows the misfire policy. Any other just runs. */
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

/** Sorts the slots from `first` on that are due by `until` into those that run, at most `limit`, and those that are only counted. */
export function dueSlots(task: Task, first: number, now: number, until: number, limit: number): DueSlots {
  const { schedule, misfire } = task;
  if (!schedule) return { slots: [], missed: undefined, next: undefined };
  if (schedule.delay !== undefined) {
    return dueTime(task, first) <= until
      ? { slots: [first], missed: undefined, next: undefined }
      : { slots: [], missed: undefined, next: first };
  }

  let next: number | undefined = first;
  let missed: MissedSlots | undefined;
  if (misfire !== 'runAll' && dueTime(task, first) < now - MISFIRE_AFTER_MS) {
    let late = slotsDueBy(task, first, now - MISFIRE_AFTER_MS - 1);
    if (misfire === 'runOnce') {
      next = late.last;
      late = slotsFrom(task, first, late.last - 1);
    } else {
      next = schedule.next(late.last);
    }
    if (late.count > 0) missed = late;
  }

  const slots: number[] = [];
  for (; next !== undefined && dueTime(task, next) <= until && slots.length < limit; next = schedule.next(next))
    slots.push(next);
  return { slots, missed, next };
}

/** The slot `first` and those that follow it, up to and including `until`. */
export function slotsFrom(task: Task, first: number, until: number): MissedSlots {
  if (first > until) return { first, last: first, count: 0 };
  const rest = task.schedule?.between(first, until);
  return { first, last: rest?.last ?? first, count: 1 + (rest?.count ?? 0) };
}

/** As `slotsFrom`, but by their due times. Jitter can have moved only the last beyond `until`. */
export function slotsDueBy(task: Task, first: number, until: number): MissedSlots {
  const slots = slotsFrom(task, first, until);
  return dueTime(task, slots.last) > until ? slotsFrom(task, first, Math.min(until, slots.last - 1)) : slots;
}

/** Whether a slot that was already planned, to start at `dueAt`, must now be recorded as missed. */
export function hasMisfired(task: Task, slot: number, dueAt: number, now: number): boolean {
  if (now - dueAt <= MISFIRE_AFTER_MS || task.misfire === 'runAll' || task.schedule?.delay !== undefined) return false;
  const next = task.schedule?.next(slot);
  return task.misfire === 'skip' || (next !== undefined && dueTime(task, next) < now - MISFIRE_AFTER_MS);
}

export function missedReason({ first, last, count }: MissedSlots, cause: string): string {
  if (count === 1) return `1 slot was missed: ${cause}`;
  return `${count} slots from ${new Date(first).toISOString()} to ${new Date(last).toISOString()} were missed: ${cause}`;
}

export function misfireCause(task: Task): string {
  return `more than ${MISFIRE_AFTER_MS / 1000} s late, and the misfire policy is ${task.misfire}`;
}
