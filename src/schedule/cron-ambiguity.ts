// Where dialects take the same expression, they can differ only in the days that it selects.

import { hasBit } from './bits';
import { monthLength } from './civil';
import { matchingDays, type DayRule } from './cron-days';
import { WEEKDAY_NAMES, type Dialect } from './cron-field';
import { EVERY_DAY, EVERY_WEEKDAY, type Pattern } from './cron-pattern';

export interface Reading {
  readonly dialect: Dialect;
  readonly pattern: Pattern;
  /** Whether the dialect's own implementation would silently do something else. */
  readonly misread: boolean;
}

const FULL_NAMES = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];
const ORDINALS = ['first', 'second', 'third', 'fourth', 'fifth'];
const LEAP_YEAR = 2000;

export function dialectTitle(dialect: Dialect): string {
  return dialect.charAt(0).toUpperCase() + dialect.slice(1);
}

/** Compares meanings, not spellings, by trying every shape that the selected months can have. */
export function selectSameDays(a: Pattern, b: Pattern): boolean {
  if (a.eitherDay === b.eitherDay && a.weekdays === b.weekdays && a.movingWeekdays === b.movingWeekdays) return true;
  for (let month = 1; month <= 12; month++) {
    if (!hasBit(a.months, month - 1)) continue;
    const longest = monthLength(LEAP_YEAR, month);
    for (let length = month === 2 ? 28 : longest; length <= longest; length++) {
      for (let weekday = 0; weekday < 7; weekday++) {
        if (matchingDays(a, length, weekday) !== matchingDays(b, length, weekday)) return false;
      }
    }
  }
  return true;
}

/** Both readings of six fields, and how to ask for each. */
export function explainAmbiguity(fields: readonly string[], a: Reading, b: Reading): string {
  const readings = [a, b].map(
    ({ dialect, pattern }) => `${dialectTitle(dialect)} fires ${describeDays(pattern, fields[3] ?? '')}`,
  );
  const setDialect = `dialect to '${a.dialect}' or '${b.dialect}'`;
  const [first, second] = [a, b].map(({ pattern }) => `"${fields.with(5, spellWeekdays(pattern)).join(' ')}"`);
  // No spelling says whether a day must match both fields.
  const fix =
    a.pattern.eitherDay === b.pattern.eitherDay
      ? `Write ${first} for the first or ${second} for the second, or set ${setDialect}`
      : `Set ${setDialect}`;
  return `${readings.join(', but ')}. ${fix}`;
}

function describeDays(rule: DayRule, dayField: string): string {
  const names = FULL_NAMES.filter((_, weekday) => hasBit(rule.weekdays, weekday));
  for (const moving of rule.movingWeekdays) {
    if (!('weekday' in moving)) continue;
    names.push(`the ${moving.kind === 'nth' ? ORDINALS[moving.nth - 1] : 'last'} ${FULL_NAMES[moving.weekday]}`);
  }
  const weekdays = rule.weekdays === EVERY_WEEKDAY ? 'any day of the week' : names.join(', ');
  if (rule.days === EVERY_DAY) return `on ${weekdays}`;
  return `on day ${dayField} of the month ${rule.eitherDay ? 'and also on every' : 'only when that is'} ${weekdays}`;
}

function spellWeekdays({ weekdays, movingWeekdays }: DayRule): string {
  const items: string[] = [];
  // Sunday comes last and joins no range, because the dialects put it at different ends of the week.
  for (let from = 1; from < 7; from++) {
    if (!hasBit(weekdays, from)) continue;
    let to = from;
    while (hasBit(weekdays, to + 1)) to++;
    items.push(to === from ? `${WEEKDAY_NAMES[from]}` : `${WEEKDAY_NAMES[from]}-${WEEKDAY_NAMES[to]}`);
    from = to;
  }
  if (hasBit(weekdays, 0)) items.push('SUN');
  for (const moving of movingWeekdays) {
    if ('weekday' in moving)
      items.push(`${WEEKDAY_NAMES[moving.weekday]}${moving.kind === 'nth' ? `#${moving.nth}` : 'L'}`);
  }
  return items.join(',');
}
