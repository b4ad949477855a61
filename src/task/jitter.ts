// Jitter moves the time at which a slot is due, and never the slot. No slot is moved as far as the next one, so due
// times are in the order of their slots, and a clock that counts slots can tell what is due.
import { createHash } from 'node:crypto';
import type { Task } from './task';

/** The same for a task and slot on every server and instance. */
export function dueTime(task: Task, slot: number): number {
  const { jitter, schedule, taskId } = task;
  if (jitter === 0) return slot;
  const following = schedule?.delay === undefined ? schedule?.next(slot) : undefined;
  const window = Math.min(jitter, (following ?? Infinity) - slot);
  return slot + (createHash('sha1').update(`${slot} ${taskId}`).digest().readUIntBE(0, 6) % window);
}

/** The first slot whose due time is later than `after`. Not for a fixed delay. */
export function slotDueAfter(task: Task, after: number): number | undefined {
  const last = task.jitter === 0 ? undefined : task.schedule?.between(after - task.jitter, after).last;
  return last !== undefined && dueTime(task, last) > after ? last : task.schedule?.next(after);
}
