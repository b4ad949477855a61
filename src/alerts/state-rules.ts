// The incidents that last as long as a state does: a task is overdue, orphaned, or running for too long.
import type { Engine } from '../engine/engine';
import type { IncidentKind } from '../protocol/alerts';
import { parseDuration } from '../schedule/duration';
import { countOpenIncidents, INCIDENT_BATCH, type Settled } from '../store/incidents';
import { readSetting } from '../store/settings';
import {
  longRunningTasks,
  orphanedTasks,
  overdueTasks,
  settledTroubles,
  type Trouble,
  type Troubles,
  unreported,
} from '../store/troubles';
import { changeIncidents, close, History, report, type Sighting } from './incidents';

/** Long enough for an app's only instance to restart. */
const DEFAULT_OVERDUE_AFTER = '30s';

export const ORPHANED = 'no live worker of its app declares it, so it does not run';

export function whyOverdue(engine: Engine, { app, since }: Trouble): string {
  const cause = engine.roster.rows.some((worker) => worker.app === app && worker.state === 'connected')
    ? 'no worker of its app can take it'
    : 'its app has no worker';
  return `due since ${new Date(since).toISOString()}, and ${cause}`;
}

/** Opens and closes one batch of each kind, and says whether there may be more. */
export async function watchStates(engine: Engine): Promise<boolean> {
  const db = engine.database.reading;
  const now = Math.floor(engine.clock.now());
  const graceMs = parseDuration((await readSetting(db, 'overdueAfter')) ?? DEFAULT_OVERDUE_AFTER);
  const open = await countOpenIncidents(db, undefined);
  const rules: [IncidentKind, Troubles, (trouble: Trouble) => string][] = [
    ['overdue', overdueTasks(now - graceMs), (trouble) => whyOverdue(engine, trouble)],
    ['orphaned', orphanedTasks(), () => ORPHANED],
    ['tooLong', longRunningTasks(now), ({ since }) => `still running since ${new Date(since).toISOString()}`],
  ];

  let more = false;
  for (const [kind, troubles, detail] of rules) {
    // After an outage of Belfry's own, workers get the same time to come back and hand in their results.
    const fresh = kind === 'orphaned' || engine.lease.soundFor() > graceMs ? await unreported(db, kind, troubles) : [];
    const settled = open.has(kind) ? await settledTroubles(db, kind, troubles) : [];
    const sightings = fresh.map((trouble): Sighting => {
      const { subject, app, runId, since } = trouble;
      return { kind, subject, app, runId, since, count: 1, detail: detail(trouble) };
    });
    await reconcile(engine, sightings, settled);
    more ||= Math.max(fresh.length, settled.length) === INCIDENT_BATCH;
  }
  return more;
}

export async function reconcile(engine: Engine, sightings: Sighting[], settled: Settled[]): Promise<void> {
  if (settled.length > 0) await changeIncidents(engine, (tx) => close(engine, tx, settled));
  if (sightings.length === 0) return;
  await changeIncidents(engine, async (tx) => {
    const subjects = sightings.map(({ subject }) => subject);
    const history = await History.read(engine, tx, subjects);
    const unknown = sightings.filter(({ kind, subject }) => !history.open(kind, subject));
    return report(engine, tx, history, unknown);
  });
}
