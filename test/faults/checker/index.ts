// Holds the ledger against the schedule and against Belfry's history. It shares no code with Belfry.
import { atMostOnce, trueStatus } from './attempts';
import { changesHold } from './changes';
import { dependantsOnce } from './dependants';
import type { Check, Evidence } from './evidence';
import { everySlotOnce } from './slots';
import { noOverlap, nothingEarly } from './timing';

const PROMISES: Record<string, Check> = {
  'every slot is accounted for once': everySlotOnce,
  'an attempt starts at most once': atMostOnce,
  'nothing starts early': nothingEarly,
  'an acknowledged change holds': changesHold,
  'overlap rules hold': noOverlap,
  'a dependant runs once, after its parents': dependantsOnce,
  'status tells the truth': trueStatus,
};

const SHOWN = 5;

/** The broken promises, each with its first few breaches. Empty when all are kept. */
export type Breaches = Record<string, string[]>;

export function check(evidence: Evidence): Breaches {
  const breaches: Breaches = {};
  for (const [promise, breachesOf] of Object.entries(PROMISES)) {
    const found = [...breachesOf(evidence)];
    if (found.length > SHOWN) found.splice(SHOWN, Infinity, `… and ${found.length - SHOWN} more`);
    if (found.length > 0) breaches[promise] = found;
  }
  return breaches;
}
