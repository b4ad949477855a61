import { Duty } from './duty';
import type { Engine } from './engine';

const STANDBY_MS = 1000;
/** A chore that has grown costly rests this many times as long as it took. */
const REST_FACTOR = 20;

/**
 * A duty that one server does for all, to spare the database. Which one may change at any time, and for a moment there
 * may be two, so the work must be safe to do twice at once. `pass` says whether there is more to do straight away.
 */
export function chore(engine: Engine, name: string, everyMs: number, pass: () => Promise<boolean>): Duty {
  return new Duty(name, engine.log, async () => {
    if (!engine.ready || !engine.roster.doesChores) return STANDBY_MS;
    const began = performance.now();
    const more = await pass();
    const took = performance.now() - began;
    // Even with more to do, it leaves the database a third of the time.
    return more ? Math.ceil(took / 2) : Math.max(everyMs, Math.min(REST_FACTOR * took, 30 * everyMs));
  });
}
