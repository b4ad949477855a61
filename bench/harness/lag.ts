import { now, poll, sleepUntil } from './clock.js';
import type { Starts } from './ledger.js';
import { nextSlot, runsIn, stepOf, type Plan, type Window } from './plan.js';
import { tallyWindow, type Tally } from './tally.js';

/** A running scheduler with no tasks yet. It ends with the scope that opened it. */
export interface Scheduler {
  /** A generous guess at the time to register a task, which places the first slot. */
  msPerTask: number;
  /** Registers the tasks and starts firing. `startAt` spares a slow registration from leaving a backlog. */
  schedule(plan: Plan, startAt: number): Promise<unknown>;
  /** The handler starts since the last call. */
  drain(): Promise<Starts[]>;
  /** Checks the scheduler's own history of the window, whose last slot has just passed, and lists the faults. */
  audit?(window: Window, runs: number, lastSlot: number): Promise<string[]>;
}

export interface Workload {
  tasks: number;
  period: number;
  /** `soonest` picks the first second of the period that registration leaves time for. */
  offset: Plan['offset'] | 'soonest';
  /** Milliseconds of firing before the measured ones. */
  warmUp: number;
  duration: number;
  /** A run that has not started this long after the last slot is missed. */
  grace: number;
  /** Runs beside the measurement, to disturb it. */
  meanwhile?: (window: Window) => Promise<void>;
}

export interface Lag extends Tally {
  /** The p99 of the first period, which is not part of the measurement. */
  firstP99: number;
}

const START_MS = 1500;
/** Reading the ledgers takes CPU, so it waits until a punctual scheduler has finished the last slot. */
const SETTLE_MS = 1000;

export async function measureLag(scheduler: Scheduler, workload: Workload): Promise<Lag> {
  const { tasks, period, offset } = workload;
  const registeredBy = Math.ceil((now() + START_MS + tasks * scheduler.msPerTask) / 1000) * 1000;
  const plan = { tasks, period, offset: offset === 'soonest' ? registeredBy % period : offset };
  await scheduler.schedule(plan, nextSlot(plan, registeredBy) - 500);

  const firstSlot = nextSlot(plan, Math.max(registeredBy, now()));
  const from = firstSlot + workload.warmUp;
  const window = { from, until: from + Math.ceil(workload.duration / period) * period };
  const lastSlot = window.until - stepOf(plan);
  await Promise.all([workload.meanwhile?.(window), sleepUntil(lastSlot + SETTLE_MS)]);
  const historyFaults = (await scheduler.audit?.(window, runsIn(plan, window), lastSlot)) ?? [];

  const pages: Starts[] = [];
  let result!: Tally;
  async function allStarted(): Promise<boolean> {
    pages.push(...(await scheduler.drain()));
    result = tallyWindow(pages, plan, window);
    return result.missed === 0;
  }
  await poll(allStarted, lastSlot + workload.grace, 500);
  const first = tallyWindow(pages, plan, { from: firstSlot, until: firstSlot + period });
  return { ...result, faults: [...result.faults, ...historyFaults], firstP99: first.p99 };
}
