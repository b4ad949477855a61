// The fields of a cron expression, read in one dialect, as a pattern that no longer depends on the dialect.

import { firstBits, HALF } from './bits';
import type { DayRule, MovingDay } from './cron-days';
import {
  DAY,
  HOUR,
  itemProblem,
  MINUTE,
  MONTH,
  QUARTZ_WEEKDAY,
  readRange,
  readValue,
  refuseItem,
  SECOND,
  splitList,
  WEEKDAY,
  YEAR,
  type Field,
  type Range,
  type Reader,
} from './cron-field';

/** Bit 0 of each mask is the field's lowest value. */
export interface Pattern extends DayRule {
  readonly secondsLow: number;
  readonly secondsHigh: number;
  readonly minutesLow: number;
  readonly minutesHigh: number;
  readonly hours: number;
  readonly months: number;
  /** Undefined for every year. */
  readonly years: readonly Range[] | undefined;
}

export const EVERY_HOUR = firstBits(24);
export const EVERY_DAY = firstBits(31);
export const EVERY_WEEKDAY = firstBits(7);

const NO_MOVING_DAYS: readonly MovingDay[] = [];

/** Takes five to seven fields in capitals. Throws an error that names the field at fault. */
export function readPattern(fields: readonly string[], reader: Reader): Pattern {
  const { dialect } = reader;
  const [second = '', minute = '', hour = '', day = '', month = '', weekday = '', year = '*'] =
    fields.length === 5 ? ['0', ...fields] : fields;

  const [secondsLow, secondsHigh] = readMasks(splitList(second, SECOND), SECOND, reader);
  const [minutesLow, minutesHigh] = readMasks(splitList(minute, MINUTE), MINUTE, reader);
  const [hours] = readMasks(splitList(hour, HOUR), HOUR, reader);
  const [days, movingDays] = readDayField(day, DAY, reader);
  const [months] = readMasks(splitList(month, MONTH), MONTH, reader);
  const [weekdays, movingWeekdays] = readDayField(weekday, dialect === 'quartz' ? QUARTZ_WEEKDAY : WEEKDAY, reader);
  const years = year === '*' ? undefined : splitList(year, YEAR).map((item) => readRange(item, YEAR, reader));

  if (dialect === 'quartz' && (day === '?') === (weekday === '?')) {
    throw new Error(
      `Quartz needs "?" in exactly one of the day-of-month and day-of-week fields; ${dayFix(day, weekday)}`,
    );
  }
  const eitherDay =
    dialect === 'unix'
      ? !day.startsWith('*') && !weekday.startsWith('*')
      : dialect === 'nest' && days !== EVERY_DAY && weekdays !== EVERY_WEEKDAY;

  return {
    secondsLow,
    secondsHigh,
    minutesLow,
    minutesHigh,
    hours,
    days,
    movingDays,
    months,
    weekdays,
    movingWeekdays,
    eitherDay,
    years,
  };
}

function dayFix(day: string, weekday: string): string {
  if (day === '?') return 'write "*" for the day of the month';
  if (weekday === '*') return 'write "?" for the day of the week';
  return day === '*' ? 'write "?" for the day of the month' : 'it cannot restrict both';
}

/** The second mask is used only by seconds and minutes. */
function readMasks(items: readonly string[], field: Field, reader: Reader): [number, number] {
  // With 0 and 7 both Sunday, the week has eight numbers and seven members.
  const size = field === WEEKDAY ? 7 : field.max - field.min + 1;
  const lowSize = size > 31 ? HALF : size;
  let low = 0;
  let high = 0;
  for (const item of items) {
    const { from, to, step } = readRange(item, field, reader);
    for (let value = from; value <= to; value += step) {
      const member = (value - field.min) % size;
      if (member < lowSize) low |= 1 << member;
      else high |= 1 << (member - lowSize);
    }
  }
  return [low, high];
}

function readDayField(text: string, field: Field, reader: Reader): [number, readonly MovingDay[]] {
  const { dialect } = reader;
  const extended = dialect === 'quartz' || dialect === 'spring';
  if (text === '*' || (text === '?' && extended)) return [field === DAY ? EVERY_DAY : EVERY_WEEKDAY, NO_MOVING_DAYS];
  if (text === 'L' && field === QUARTZ_WEEKDAY) return readDayField('SAT', field, reader);

  const items = splitList(text, field);
  const plain: string[] = [];
  const moving: MovingDay[] = [];
  for (const item of items) {
    const movingDay = field === DAY ? readMovingDay(item, reader) : readMovingWeekday(item, field, reader);
    if (!movingDay) plain.push(item);
    else if (extended) moving.push(movingDay);
    else refuseItem(field, item, 'needs the Quartz or Spring dialect, whose six fields start with the second');
  }

  if (dialect === 'quartz' && moving.length > 0 && items.length > 1) {
    const reason = 'lists L, W or # with other days, which Quartz cannot do; use the Spring dialect, or two tasks';
    // Quartz refuses some of these lists, and takes the others only to drop part of them.
    if (text.includes('L') || text.indexOf('#') !== text.lastIndexOf('#')) refuseItem(field, text, reason);
    reader.misread ??= itemProblem(field, text, reason);
  }
  return [readMasks(plain, field, reader)[0], moving.length > 0 ? moving : NO_MOVING_DAYS];
}

function readMovingDay(item: string, reader: Reader): MovingDay | undefined {
  const match = /^(?:L(?:-(\d+))?(W)?|(\d+)W)$/.exec(item);
  if (!match) return undefined;
  const [, offsetText, weekdayMark, day] = match;
  if (day !== undefined) return { kind: 'nearestWeekday', day: readValue(day, DAY, reader) };

  const offset = Number(offsetText ?? 0);
  if (offset > 30) refuseItem(DAY, item, 'is before the start of every month; use L-30 at most');
  if (reader.dialect === 'spring' && offsetText !== undefined && weekdayMark !== undefined) {
    refuseItem(DAY, item, 'needs the Quartz dialect, with "?" for the day of the week');
  }
  return { kind: 'fromEnd', offset, nearestWeekday: weekdayMark !== undefined };
}

function readMovingWeekday(item: string, field: Field, reader: Reader): MovingDay | undefined {
  if (item === 'L')
    refuseItem(field, item, 'needs a weekday; write "FRIL" for the last Friday, or "SAT" for Saturdays');
  const match = /^(\d+|[A-Z]{3})(?:L|#(\d+))$/.exec(item);
  if (!match) return undefined;
  const [, name = '', nthText] = match;
  const weekday = (readValue(name, field, reader) - field.min) % 7;
  if (nthText === undefined) return { kind: 'last', weekday };

  const nth = Number(nthText);
  if (nth < 1 || nth > 5) refuseItem(field, item, 'names a week that no month has; use #1 to #5');
  return { kind: 'nth', weekday, nth };
}
