import { endWarning, WARN_DAYS } from '../engine/calendars';
import type { Engine } from '../engine/engine';
import { calendarsEndingBy, readCalendarMarks, tasksNamingCalendar } from '../store/calendars';
import { openIncidentsOfKind } from '../store/incidents';
import { DAY } from '../store/rollups';
import type { Sighting } from './incidents';
import { reconcile } from './state-rules';

const kind = 'calendarEnding';

/** A calendar that tasks use has an incident from a month before its end date, until it is extended or deleted. */
export async function watchCalendars(engine: Engine): Promise<boolean> {
  const db = engine.database.reading;
  const now = Math.floor(engine.clock.now());
  // A day more, since the installation's date may be ahead of UTC's.
  const near = await calendarsEndingBy(db, new Date(now + (WARN_DAYS + 1) * DAY).toISOString().slice(0, 10));
  const warnings = new Map(near.map(({ name, endDate }) => [name, endWarning(name, endDate, now, engine.timeZone)]));
  const open = await openIncidentsOfKind(db, kind);

  const sightings: Sighting[] = [];
  for (const [subject, detail] of warnings) {
    if (detail === null || open.some((incident) => incident.subject === subject)) continue;
    if ((await tasksNamingCalendar(db, subject)).length > 0)
      sightings.push({ kind, subject, app: null, detail, runId: null, count: 1, since: now });
  }
  const over = open.filter(({ subject }) => !warnings.get(subject));
  const extended = await readCalendarMarks(
    db,
    over.map(({ subject }) => subject),
  );
  const settled = over.map((incident) => ({
    ...incident,
    recovered: extended.some(({ name }) => name === incident.subject),
  }));
  await reconcile(engine, sightings, settled);
  return false;
}
