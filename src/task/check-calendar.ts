import { type CalendarDefinition, checkDate, checkWeekday, type Weekday, WEEKDAYS } from '../schedule/calendar';
import { checkOptions, type OptionChecks } from './check-options';
import { type Check, checkText, show } from './check-values';
import { LIMITS } from './limits';

const OPTIONS: OptionChecks<CalendarDefinition> = {
  description: (value) => (value === null ? null : checkText(value, LIMITS.textLength)),
  weekdays: (value): Weekday[] => {
    const days = listOf(checkWeekday, '["mon", "tue"]')(value);
    return WEEKDAYS.filter((day) => days.includes(day));
  },
  include: listOf(checkDate, '["2030-01-31"]'),
  exclude: listOf(checkDate, '["2030-01-31"]'),
  endDate: (value) => (value === null ? null : checkDate(value)),
};

const ALIASES = {
  workingDays: 'weekdays',
  workingWeekdays: 'weekdays',
  workdays: 'weekdays',
  holidays: 'exclude',
  end: 'endDate',
  endAt: 'endDate',
  until: 'endDate',
  validUntil: 'endDate',
};

/** Fills in the defaults: Monday to Friday, no dates and no end. */
export function checkCalendar(input: Record<string, unknown>): CalendarDefinition {
  const given = checkOptions(input, OPTIONS, ALIASES, (name, problem) => new Error(`${show(name)}: ${problem}`));
  const { description = null, weekdays = WEEKDAYS.slice(0, 5), include = [], exclude = [], endDate = null } = given;
  const excluded = new Set(exclude);
  const both = include.find((date) => excluded.has(date));
  if (both) throw new Error(`${both} is both included and excluded; keep it in one list`);
  if (weekdays.length + include.length === 0) throw new Error('It has no working day: give weekdays or include');
  return { description, weekdays, include, exclude, endDate };
}

function listOf<Item extends string>(check: Check<Item>, example: string): Check<Item[]> {
  return (value: unknown): Item[] => {
    if (!Array.isArray(value)) throw new Error(`must be a list such as ${example}, not ${show(value)}`);
    if (value.length > LIMITS.calendarDates) {
      throw new Error(`has ${value.length} entries, and the limit is ${LIMITS.calendarDates}`);
    }
    return [...new Set(Array.from(value, (item) => check(item)))].toSorted();
  };
}
