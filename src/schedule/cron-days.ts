import { firstBits } from './bits';

const SUNDAY = 0;
const SATURDAY = 6;
/** Multiplying a week's mask by this repeats it five times. */
const FIVE_WEEKS = 0x10204081;

/** A day that moves from month to month. Weekdays count from 0, Sunday. */
export type MovingDay =
  /** `L`, `L-3`, `LW`, `L-3W` */
  | { readonly kind: 'fromEnd'; readonly offset: number; readonly nearestWeekday: boolean }
  /** `15W` */
  | { readonly kind: 'nearestWeekday'; readonly day: number }
  /** `FRIL` */
  | { readonly kind: 'last'; readonly weekday: number }
  /** `FRI#3` */
  | { readonly kind: 'nth'; readonly weekday: number; readonly nth: number };

/** What the two day fields say. */
export interface DayRule {
  /** Bit 0 is the first of the month. */
  readonly days: number;
  readonly movingDays: readonly MovingDay[];
  /** Bit 0 is Sunday. */
  readonly weekdays: number;
  readonly movingWeekdays: readonly MovingDay[];
  /** Whether a day need match only one of the two fields. */
  readonly eitherDay: boolean;
}

/** The matching days, bit 0 being the first, of any month that has this length and starts on this weekday. */
export function matchingDays(rule: DayRule, length: number, firstWeekday: number): number {
  const firstWeek = ((rule.weekdays >> firstWeekday) | (rule.weekdays << (7 - firstWeekday))) & 0x7f;
  const byWeekday = Math.imul(firstWeek, FIVE_WEEKS) | movingMask(rule.movingWeekdays, length, firstWeekday);
  const byDate = rule.days | movingMask(rule.movingDays, length, firstWeekday);
  return (rule.eitherDay ? byDate | byWeekday : byDate & byWeekday) & firstBits(length);
}

function movingMask(movingDays: readonly MovingDay[], length: number, firstWeekday: number): number {
  let mask = 0;
  for (const moving of movingDays) {
    const day = dayOf(moving, length, firstWeekday);
    if (day >= 1 && day <= length) mask |= 1 << (day - 1);
  }
  return mask;
}

/** Outside the month when the month has no such day. */
function dayOf(moving: MovingDay, length: number, firstWeekday: number): number {
  if (moving.kind === 'nearestWeekday') return weekdayNearest(moving.day, length, firstWeekday);
  if (moving.kind === 'fromEnd') {
    const day = length - moving.offset;
    return moving.nearestWeekday ? weekdayNearest(day, length, firstWeekday) : day;
  }
  const first = 1 + ((moving.weekday - firstWeekday + 7) % 7);
  return first + 7 * (moving.kind === 'nth' ? moving.nth - 1 : Math.floor((length - first) / 7));
}

/** Never crosses into another month. */
function weekdayNearest(day: number, length: number, firstWeekday: number): number {
  if (day < 1 || day > length) return day;
  const weekday = (firstWeekday + day - 1) % 7;
  if (weekday === SATURDAY) return day === 1 ? 3 : day - 1;
  if (weekday === SUNDAY) return day === length ? day - 2 : day + 1;
  return day;
}
