import { forEachStart, type Starts } from './ledger.js';
import { offsetOf, runsIn, type Plan, type Window } from './plan.js';

/** Lags in milliseconds. A run that never started counts as infinitely late. */
export interface Tally {
  p50: number;
  p99: number;
  max: number;
  missed: number;
  /** What went wrong, in words; empty when every run started once and not early. */
  faults: string[];
}

export function quantile(values: ArrayLike<number>, share: number): number {
  return Float64Array.from(values).sort()[Math.max(0, Math.ceil(share * values.length) - 1)] ?? NaN;
}

/** Holds starts against the `expected` runs. `place` numbers the run that a start belongs to, or sets the start aside. */
export function tally(
  pages: Starts[],
  expected: number,
  place: (task: number, due: number) => number | 'outside' | 'unscheduled',
): Tally {
  const lags = new Float64Array(expected).fill(Infinity);
  const counts = { missed: expected, repeated: 0, early: 0, unscheduled: 0 };
  let least = 0;
  forEachStart(pages, (task, due, started) => {
    const run = place(task, due);
    if (run === 'outside') return;
    if (run === 'unscheduled') counts.unscheduled++;
    else if (lags[run] !== Infinity) counts.repeated++;
    else {
      lags[run] = started - due;
      counts.missed--;
      if (started < due) counts.early++;
      least = Math.min(least, started - due);
    }
  });
  const faults = Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([fault, count]) => `${count} ${fault}${fault === 'early' ? ` by up to ${(-least).toPrecision(2)} ms` : ''}`);
  return { p50: quantile(lags, 0.5), p99: quantile(lags, 0.99), max: quantile(lags, 1), missed: counts.missed, faults };
}

export function tallyWindow(pages: Starts[], plan: Plan, window: Window): Tally {
  return tally(pages, runsIn(plan, window), (task, due) => {
    if (due < window.from || due >= window.until) return 'outside';
    if ((due - offsetOf(plan, task)) % plan.period !== 0) return 'unscheduled';
    return Math.floor((due - window.from) / plan.period) * plan.tasks + task;
  });
}
