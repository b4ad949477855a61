/** A set of tasks, numbered from 0, and when they are due. Times are milliseconds, in whole seconds. */
export interface Plan {
  tasks: number;
  /** Divides a minute. */
  period: number;
  /** How far into each period the tasks are due; `spread` deals them out over its seconds. */
  offset: number | 'spread';
}

/** The slots from `from` up to, but not including, `until`: a whole number of periods. */
export interface Window {
  from: number;
  until: number;
}

/** Due once a year, for tasks that are only there to be registered. */
export const RARE_CRON = '0 0 0 1 JAN *';

export function taskId(task: number): string {
  return `t${task}`;
}

export function indexes(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

export function offsetOf(plan: Plan, task: number): number {
  return plan.offset === 'spread' ? (task * 1000) % plan.period : plan.offset;
}

export function cronOf(plan: Plan, task: number): string {
  const every = plan.period / 1000;
  const first = offsetOf(plan, task) / 1000;
  if (every === 1) return '* * * * * *';
  if (every === 60) return `${first} * * * * *`;
  return `${first === 0 ? '*' : `${first}-59`}/${every} * * * * *`;
}

/** The time from one instant at which some task is due to the next. */
export function stepOf(plan: Plan): number {
  return plan.offset === 'spread' ? 1000 : plan.period;
}

/** The first instant, at or after `time`, at which some task is due. */
export function nextSlot(plan: Plan, time: number): number {
  const offset = offsetOf(plan, 0);
  return Math.ceil((time - offset) / stepOf(plan)) * stepOf(plan) + offset;
}

export function runsIn(plan: Plan, window: Window): number {
  return (plan.tasks * (window.until - window.from)) / plan.period;
}
