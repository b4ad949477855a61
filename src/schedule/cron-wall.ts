// A pattern against the wall clock, with no zone. A wall time is the seconds that a clock has shown since 1970-01-01 00:00.

import { countBits, countOfSixty, firstBits, hasBit, nextBit, nextOfSixty, NONE } from './bits';
import { civilDate, DAY_SECONDS, LAST_YEAR, monthStart, weekdayOf } from './civil';
import { matchingDays } from './cron-days';
import type { Pattern } from './cron-pattern';

/** Every shape of month, even a leap February that starts on a given weekday, comes back within this many years. */
const YEARS_TO_RECUR = 40;

/** The first match at or after `from`, or Infinity. */
export function nextWallTime(pattern: Pattern, from: number): number {
  const today = Math.floor(from / DAY_SECONDS);
  const time = nextTimeOfDay(pattern, from - today * DAY_SECONDS);
  const day = nextDay(pattern, time === NONE ? today + 1 : today);
  return day * DAY_SECONDS + (day === today ? time : nextTimeOfDay(pattern, 0));
}

/** The matches from `from` up to, but not including, `to`. Takes time by the month, not by the match. */
export function countWallTimes(pattern: Pattern, from: number, to: number): number {
  if (from >= to) return 0;
  const firstDay = Math.floor(from / DAY_SECONDS);
  const lastDay = Math.floor(to / DAY_SECONDS);
  return (
    countDays(pattern, firstDay, lastDay) * countTimesBefore(pattern, DAY_SECONDS) -
    countDays(pattern, firstDay, firstDay + 1) * countTimesBefore(pattern, from - firstDay * DAY_SECONDS) +
    countDays(pattern, lastDay, lastDay + 1) * countTimesBefore(pattern, to - lastDay * DAY_SECONDS)
  );
}

function nextTimeOfDay(pattern: Pattern, from: number): number {
  const { hours, minutesLow, minutesHigh, secondsLow, secondsHigh } = pattern;
  const hour = (from / 3600) | 0;
  const minute = ((from / 60) | 0) % 60;
  const firstSecond = nextOfSixty(secondsLow, secondsHigh, 0);

  if (hasBit(hours, hour)) {
    const second = nextOfSixty(secondsLow, secondsHigh, from % 60);
    const nextMinute = nextOfSixty(minutesLow, minutesHigh, second === NONE ? minute + 1 : minute);
    if (nextMinute !== NONE) return hour * 3600 + nextMinute * 60 + (nextMinute === minute ? second : firstSecond);
  }
  const nextHour = nextBit(hours, hour + 1);
  return nextHour === NONE ? NONE : nextHour * 3600 + nextOfSixty(minutesLow, minutesHigh, 0) * 60 + firstSecond;
}

function countTimesBefore(pattern: Pattern, time: number): number {
  const { hours, minutesLow, minutesHigh, secondsLow, secondsHigh } = pattern;
  const hour = (time / 3600) | 0;
  const minute = ((time / 60) | 0) % 60;
  const perMinute = countOfSixty(secondsLow, secondsHigh, 60);

  let count = countBits(hours & firstBits(hour)) * countOfSixty(minutesLow, minutesHigh, 60) * perMinute;
  if (!hasBit(hours, hour)) return count;
  count += countOfSixty(minutesLow, minutesHigh, minute) * perMinute;
  if (nextOfSixty(minutesLow, minutesHigh, minute) !== minute) return count;
  return count + countOfSixty(secondsLow, secondsHigh, time % 60);
}

/** The first matching day number at or after `from`, or Infinity. */
function nextDay(pattern: Pattern, from: number): number {
  const date = civilDate(from);
  const lastYear = pattern.years ? LAST_YEAR : date.year + YEARS_TO_RECUR;
  for (let year = nextYear(pattern, date.year); year <= lastYear; year = nextYear(pattern, year + 1)) {
    const firstMonth = year === date.year ? date.month - 1 : 0;
    for (let bit = nextBit(pattern.months, firstMonth); bit !== NONE; bit = nextBit(pattern.months, bit + 1)) {
      const start = monthStart(year, bit + 1);
      const days = matchingDays(pattern, monthStart(year, bit + 2) - start, weekdayOf(start));
      const day = nextBit(days, Math.max(0, from - start));
      if (day !== NONE) return start + day;
    }
  }
  return Infinity;
}

/** The matching day numbers from `from` up to, but not including, `to`. */
function countDays(pattern: Pattern, from: number, to: number): number {
  let count = 0;
  for (let day = from; day < to;) {
    const { year, month } = civilDate(day);
    const start = monthStart(year, month);
    const end = monthStart(year, month + 1);
    if (hasBit(pattern.months, month - 1) && nextYear(pattern, year) === year) {
      const days = matchingDays(pattern, end - start, weekdayOf(start));
      count += countBits(days & firstBits(to - start) & ~firstBits(day - start));
    }
    day = end;
  }
  return count;
}

function nextYear({ years }: Pattern, year: number): number {
  if (!years) return year;
  let next = Infinity;
  for (const { from, to, step } of years) {
    const candidate = year <= from ? from : from + Math.ceil((year - from) / step) * step;
    if (candidate <= to && candidate < next) next = candidate;
  }
  return next;
}
