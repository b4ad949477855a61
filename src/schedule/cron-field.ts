// One field of a cron expression: a list of values, ranges and steps.

import { FIRST_YEAR, LAST_YEAR } from './civil';
import { quote } from './quote';

export const DIALECTS = ['quartz', 'spring', 'nest', 'unix'] as const;
export type Dialect = (typeof DIALECTS)[number];

export const WEEKDAY_NAMES = ['SUN', 'MON', 'TUE', 'WED', 'THU', 'FRI', 'SAT'];
const MONTH_NAMES = ['JAN', 'FEB', 'MAR', 'APR', 'MAY', 'JUN', 'JUL', 'AUG', 'SEP', 'OCT', 'NOV', 'DEC'];

export interface Field {
  readonly label: string;
  readonly min: number;
  readonly max: number;
  /** The first name stands for `min`. */
  readonly names?: readonly string[];
}

export const SECOND: Field = { label: 'second', min: 0, max: 59 };
export const MINUTE: Field = { label: 'minute', min: 0, max: 59 };
export const HOUR: Field = { label: 'hour', min: 0, max: 23 };
export const DAY: Field = { label: 'day-of-month', min: 1, max: 31 };
export const MONTH: Field = { label: 'month', min: 1, max: 12, names: MONTH_NAMES };
export const WEEKDAY: Field = { label: 'day-of-week', min: 0, max: 7, names: WEEKDAY_NAMES };
export const QUARTZ_WEEKDAY: Field = { ...WEEKDAY, min: 1 };
export const YEAR: Field = { label: 'year', min: FIRST_YEAR, max: LAST_YEAR };

/** `to` is past the field's maximum when the range wraps around. */
export interface Range {
  readonly from: number;
  readonly to: number;
  readonly step: number;
}

/** The state of reading one expression in one dialect. */
export interface Reader {
  readonly dialect: Dialect;
  /** Set when the meaning is plain, but Quartz itself would silently do something else. */
  misread: string | undefined;
}

const ITEM = /^(?:(\*?)|(\d+|[A-Z]+)(?:-(\d+|[A-Z]+))?)(?:\/(\d+))?$/;

export function refuseItem(field: Field, item: string, reason: string): never {
  throw new Error(itemProblem(field, item, reason));
}

export function itemProblem(field: Field, item: string, reason: string): string {
  return `in the ${field.label} field, ${quote(item)} ${reason}`;
}

export function splitList(text: string, field: Field): string[] {
  if (!text.includes(',')) return [text];
  const items = text.split(',');
  if (items.includes('')) refuseItem(field, text, 'has an empty item; remove the extra comma, or the space beside it');
  return items;
}

export function readRange(item: string, field: Field, reader: Reader): Range {
  if (item === '*') return { from: field.min, to: field.max, step: 1 };
  const { dialect } = reader;
  const match = ITEM.exec(item);
  if (!match) refuseItem(field, item, whyMalformed(item, field));
  const [, star, first, last, stepText] = match;
  if (star === '' && dialect !== 'quartz') refuseItem(field, item, `has no start; write "*${item}"`);

  const step = Number(stepText ?? 1);
  if (step === 0) refuseItem(field, item, 'has a step of 0; use 1 or more, or remove the step');
  if (dialect === 'quartz' && last === undefined && step > field.max) {
    refuseItem(field, item, `has a step over ${field.max}; steps restart with the field, so use fixedRate instead`);
  }

  // Spring's week runs from Monday, 1, to Sunday, 7.
  const springWeek = dialect === 'spring' && field === WEEKDAY;
  if (first === undefined) return { from: springWeek ? 1 : field.min, to: field.max, step };

  let from = readValue(first, field, reader);
  if (stepText === undefined && last === undefined) return { from, to: from, step };
  if (dialect === 'quartz' && (step > 1 || last === undefined) && field.names?.includes(first)) {
    reader.misread ??= itemProblem(
      field,
      item,
      'has a step after a name, which Quartz ignores; list the names instead',
    );
  }
  if (last === undefined) {
    // In five fields, an open range of weekdays ends on Saturday.
    return { from, to: dialect === 'unix' && field === WEEKDAY ? Math.max(from, 6) : field.max, step };
  }

  let to = readValue(last, field, reader);
  // Spring moves a range's opening Sunday to 0 and leaves a closing one at 7, so its SUN-SUN is the whole week.
  if (springWeek && from === 7) from = 0;
  if (to < from) {
    if (field === YEAR) refuseItem(field, item, `runs backwards; write "${last}-${first}"`);
    if (dialect !== 'quartz') {
      const range = { from, to: to + (field === WEEKDAY ? 7 : field.max - field.min + 1), step };
      refuseItem(field, item, `wraps around, which only Quartz allows; write "${unwrapped(range, field)}"`);
    }
    to += field.max - field.min + 1;
  }
  return { from, to, step };
}

export function readValue(text: string, field: Field, { dialect }: Reader): number {
  const value = Number(text);
  if (value >= field.min && value <= field.max) return value;
  const index = field.names?.indexOf(text) ?? -1;
  if (index >= 0) return dialect === 'spring' && text === 'SUN' ? 7 : field.min + index;

  if (field === QUARTZ_WEEKDAY && !Number.isNaN(value)) {
    refuseItem(field, text, 'is out of range; Quartz counts from 1 (SUN) to 7 (SAT)');
  }
  const short = text.slice(0, 3);
  if (field.names?.includes(short)) refuseItem(field, text, `is not a name; write "${short}"`);
  return refuseItem(field, text, `is ${Number.isNaN(value) ? 'not a value' : 'out of range'}; use ${allowed(field)}`);
}

function allowed({ min, max, names }: Field): string {
  return `${min} to ${max}${names ? ` or ${names[0]} to ${names.at(-1)}` : ''}`;
}

function whyMalformed(item: string, field: Field): string {
  if (item.includes('?')) return 'is not allowed: "?" stands alone, in a day field of Quartz or Spring; write "*"';
  if (item.includes(':')) return 'is a clock time; the minute and the hour each have their own field, minute first';
  return `is not a value (${allowed(field)}), a range (a-b) or a step (*/n, a/n, a-b/n)`;
}

/** The same values, as a list that every dialect takes. */
function unwrapped({ from, to, step }: Range, field: Field): string {
  const size = field === WEEKDAY ? 7 : field.max - field.min + 1;
  if (step === 1 && !field.names) {
    const span = (a: number, b: number): string => (a === b ? `${a}` : `${a}-${b}`);
    return `${span(from, field.max)},${span(field.min, to - size)}`;
  }
  const values: (string | number)[] = [];
  for (let value = from; value <= to; value += step) {
    const index = (value - field.min) % size;
    values.push(field.names?.[index] ?? field.min + index);
  }
  return values.join(',');
}
