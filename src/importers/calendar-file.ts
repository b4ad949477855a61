// Turns a file of holidays or of working days into a calendar's lists.
import { readFile, stat } from 'node:fs/promises';
import { dateOf, dayNumber } from '../schedule/calendar';
import { show } from '../task/check-values';
import { LIMITS } from '../task/limits';
import { type DateEntry, readDateList } from './date-list';
import type { ICalendarOptions } from './icalendar';
import type { DateOrder } from './written-date';

export type List = 'include' | 'exclude';

export interface CalendarFileOptions extends ICalendarOptions {
  dateOrder?: DateOrder | undefined;
  /** For a file without a byte order mark. Default UTF-8. */
  encoding?: string | undefined;
  /** In a file of holidays, the entries whose label holds this are working days. */
  workingText?: string | undefined;
}

const MAX_BYTES = 16 * 1024 * 1024;
/** Chinese holiday lists hold the make-up working days too, marked like this. */
const MAKE_UP_DAY = /班|make-?up|(?<!non-? ?|not a )work(?:ing)? ?day/i;

/** Each date, and the list that it belongs in. An error's message starts with the path. */
export async function readCalendarFile(
  path: string,
  list: List,
  options: CalendarFileOptions,
): Promise<Map<string, List>> {
  try {
    if ((await stat(path)).size > MAX_BYTES) throw new Error(`it is over the limit of ${MAX_BYTES} bytes`);
    const { legacyHookDecode } = await import('@exodus/bytes/encoding.js');
    const text = legacyHookDecode(await readFile(path), options.encoding ?? 'utf-8');
    if (text.includes('\0')) throw new Error('it is not text. Save it as CSV, or give --encoding.');
    const entries = /^[ \t]*BEGIN:VCALENDAR/im.test(text)
      ? (await import('./icalendar.js')).readICalendar(text, options)
      : readDateList(text, options.dateOrder);
    if (entries.length === 0) throw new Error('it holds no date');
    return sortIntoLists(entries, list, options);
  } catch (error) {
    throw new Error(`${path}: ${(error as Error).message}`, { cause: error });
  }
}

function sortIntoLists(entries: DateEntry[], list: List, options: CalendarFileOptions): Map<string, List> {
  const dates = new Map<string, List>();
  for (const entry of entries) {
    const own = list === 'include' || isWorking(entry, options) ? 'include' : 'exclude';
    for (let day = dayNumber(entry.first); day <= dayNumber(entry.last); day++) {
      const date = dateOf(day);
      if ((dates.get(date) ?? own) !== own)
        throw new Error(`${entry.place}: ${date} is both a holiday and a working day`);
      if (dates.set(date, own).size > LIMITS.calendarDates) {
        throw new Error(`${entry.place}: that is over the limit of ${LIMITS.calendarDates} dates`);
      }
    }
  }
  return dates;
}

function isWorking({ label, place }: DateEntry, { workingText }: CalendarFileOptions): boolean {
  // Several lost characters in a row may have been the mark of a working day. One is an accent.
  if (/\uFFFD{2}/.test(label)) {
    throw new Error(`${place} is not UTF-8. Save the file as that, or give its encoding, such as --encoding gbk.`);
  }
  if (workingText !== undefined) return label.toLowerCase().includes(workingText.normalize('NFKC').toLowerCase());
  const mark = MAKE_UP_DAY.exec(label)?.[0];
  if (mark === undefined) return false;
  throw new Error(
    `${place} says ${show(mark)}, like a working day among holidays. Say how those are marked: --working-text ${show(mark)}`,
  );
}
