// The days that the events of an iCalendar file cover.
import ical, { type DateWithTimeZone, type VEvent } from 'node-ical';
import { checkDate, dateOf, dayAt } from '../schedule/calendar';
import { hostTimeZone } from '../schedule/zone';
import { show } from '../task/check-values';
import type { DateEntry } from './date-list';

export interface ICalendarOptions {
  /** Repeating events are followed up to this date. */
  until: string;
  /** For events that have a time of day in UTC. */
  timeZone?: string | undefined;
}

export function readICalendar(content: string, { until, timeZone }: ICalendarOptions): DateEntry[] {
  const lines = content.split(/\r\n?|\n/);
  checkLines(lines);
  // The library keeps one event for each UID, and some holiday feeds give all of theirs the same.
  const linked = /^RECURRENCE-ID/im.test(content);
  const text = lines.map((line, index) => (!linked && /^UID[:;]/i.test(line) ? `UID:${index}` : line.trimEnd()));
  const events = Object.values(ical.sync.parseICS(text.join('\n'))).filter((one) => one?.type === 'VEVENT');

  return events.flatMap((event) => {
    const place = `the event ${show(labelOf(event))}`;
    if (!event.start) throw new Error(`${place} has no DTSTART`);
    const range = { from: new Date(0), to: event.rrule ? new Date(`${until}T23:59:59`) : new Date('9999-01-01') };
    return ical.expandRecurringEvent(event, range).flatMap(({ start, end, isFullDay, event: source }) => {
      if (source.status === 'CANCELLED') return [];
      const zone = isFullDay ? hostTimeZone() : zoneOf(source.start, timeZone, place);
      // An event's end is not part of it.
      const [first, last] = [start.getTime(), Math.max(start.getTime(), end.getTime() - 1)];
      return { first: dateOf(dayAt(first, zone)), last: dateOf(dayAt(last, zone)), label: labelOf(source), place };
    });
  });
}

/** What the library would pass over or misread without a word. */
function checkLines(lines: string[]): void {
  if (!lines.some((line) => /^END:VCALENDAR/i.test(line)))
    throw new Error('it has no END:VCALENDAR, so it is cut short');
  let inEvent = false;
  for (const [index, line] of lines.entries()) {
    if (/^(?:BEGIN|END):VEVENT/i.test(line)) inEvent = /^BEGIN/i.test(line);
    if (!inEvent) continue;
    try {
      if (/^RDATE[:;]/i.test(line)) throw new Error('RDATE is not supported; export each date as an event of its own');
      if (/^RRULE:.*FREQ=(?:SECOND|MINUTE|HOUR)LY/i.test(line)) throw new Error('it repeats more often than daily');
      const value = /^DT(?:START|END)\b.*:([^:]*)$/i.exec(line)?.[1]?.trim();
      if (value === undefined || /^[ \t]/.test(lines[index + 1] ?? '')) continue;
      const parts = /^(\d{4})(\d\d)(\d\d)(?:T\d{6}Z?)?$/.exec(value);
      if (!parts) throw new Error(`${show(value)} is not a date such as 20300131`);
      checkDate(parts.slice(1).join('-'));
    } catch (error) {
      throw new Error(`line ${index + 1}: ${(error as Error).message}`, { cause: error });
    }
  }
}

/** The library gives whole days, and times without a zone, on the host's clock. */
function zoneOf({ tz }: DateWithTimeZone, given: string | undefined, place: string): string {
  if (tz === undefined) return hostTimeZone();
  if (tz.includes('/') && tz !== 'Etc/UTC') return tz;
  if (given === undefined)
    throw new Error(`${place} has a time of day in ${tz}, so its date depends on the zone. Give --time-zone.`);
  return given;
}

function labelOf({ summary }: VEvent): string {
  return typeof summary === 'object' ? summary.val : (summary ?? '');
}
