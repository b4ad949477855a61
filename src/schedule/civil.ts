// Gregorian arithmetic on day numbers (days since 1970-01-01), several times cheaper than going through Date.

export const DAY_SECONDS = 86_400;
export const FIRST_YEAR = 1970;
export const LAST_YEAR = 9999;

const DAYS_BEFORE_MONTH = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
const LEAP_DAYS_BEFORE_1970 = 477;

export interface CivilDate {
  year: number;
  /** From 1. */
  month: number;
  day: number;
}

/** The day number of the first of a month. Month 13 is the next January. */
export function monthStart(year: number, month: number): number {
  const through = month > 2 ? year : year - 1;
  const leapDays = (through >> 2) - ((through / 100) | 0) + ((through / 400) | 0) - LEAP_DAYS_BEFORE_1970;
  return (year - 1970) * 365 + leapDays + (DAYS_BEFORE_MONTH[month - 1] ?? 0);
}

export function monthLength(year: number, month: number): number {
  return monthStart(year, month + 1) - monthStart(year, month);
}

export function civilDate(dayNumber: number): CivilDate {
  // Both estimates are right or one too low.
  let year = 1970 + Math.floor((dayNumber - 2) / 365.2425);
  if (monthStart(year + 1, 1) <= dayNumber) year++;
  let month = 1 + ((dayNumber - monthStart(year, 1)) >> 5);
  if (monthStart(year, month + 1) <= dayNumber) month++;
  return { year, month, day: dayNumber - monthStart(year, month) + 1 };
}

/** 0 is Sunday. */
export function weekdayOf(dayNumber: number): number {
  return ((dayNumber % 7) + 11) % 7;
}
