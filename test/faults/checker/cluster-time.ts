// The database's clock as servers may read it. Without steps, both bounds are the true time.
import type { ClockStep } from './evidence';

/** A server goes by the old clock until its lease ends (3 s), counted from when the database saw the step (2 s). */
const NOTICED_WITHIN_MS = 5000;

function stretches(steps: ClockStep[]): { from: number; to: number; offset: number }[] {
  return [{ at: -Infinity, offset: 0 }, ...steps].map(({ at, offset }, index) => {
    return { from: at, to: (steps[index]?.at ?? Infinity) + NOTICED_WITHIN_MS, offset };
  });
}

export function clusterTime(steps: ClockStep[]) {
  const all = stretches(steps);
  return {
    /** The highest reading up to the true time `at`. */
    latest: (at: number): number =>
      all.reduce((most, { from, to, offset }) => (from > at ? most : Math.max(most, Math.min(at, to) + offset)), 0),
    /** The lowest reading from the true time `at` on. */
    earliest: (at: number): number =>
      all.reduce(
        (least, { from, to, offset }) => (to < at ? least : Math.min(least, Math.max(at, from) + offset)),
        Infinity,
      ),
  };
}
