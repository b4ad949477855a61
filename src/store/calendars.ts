import { sql, type SqlBool } from 'kysely';
import type { Db } from './db';
import type { Tables, TaskRow } from './tables';

export type CalendarRow = Tables['belfryCalendars'];
export type CalendarMark = Pick<CalendarRow, 'name' | 'version' | 'plannedAt'>;

export async function readCalendars(db: Db, names: readonly string[]): Promise<CalendarRow[]> {
  if (names.length === 0) return [];
  return db.query.selectFrom('belfryCalendars').selectAll().where(db.oneOf('name', names)).execute();
}

/** In order of name. */
export function listCalendars(db: Db, after: string, limit: number): Promise<CalendarRow[]> {
  const select = db.query.selectFrom('belfryCalendars').selectAll().where('name', '>', after);
  return select.orderBy('name').limit(limit).execute();
}

export function calendarsEndingBy(db: Db, date: string): Promise<{ name: string; endDate: string }[]> {
  const select = db.query.selectFrom('belfryCalendars').select(['name', 'endDate']).where('endDate', '<=', date);
  return select.$narrowType<{ endDate: string }>().execute();
}

export function openCalendarIncidents(db: Db): Promise<{ id: string; subject: string; since: number }[]> {
  const open = db.query.selectFrom('belfryIncidents').select(['id', 'subject', 'since']).where('closedAt', 'is', null);
  return open.where('kind', '=', 'calendarEnding').execute();
}

/** With `lock`, none of them changes before the transaction ends. */
export async function readCalendarMarks(db: Db, names: readonly string[], lock?: 'lock'): Promise<CalendarMark[]> {
  if (names.length === 0) return [];
  const select = db.query
    .selectFrom('belfryCalendars')
    .select(['name', 'version', 'plannedAt'])
    .where(db.oneOf('name', names))
    .orderBy('name');
  return (lock ? db.locking(select) : select).execute();
}

export async function updateCalendars(tx: Db, rows: (Partial<CalendarRow> & { name: string })[]): Promise<void> {
  await tx.update(
    'belfryCalendars',
    rows.map(({ name, ...set }) => ({ where: { name }, set })),
  );
}

export async function insertCalendar(tx: Db, row: CalendarRow): Promise<void> {
  await tx.insert('belfryCalendars', [row]);
}

export async function deleteCalendarRow(tx: Db, name: string): Promise<void> {
  await tx.query.deleteFrom('belfryCalendars').where('name', '=', name).execute();
}

/** The tasks whose definition or overrides hold this option's text, if only inside their `params`. */
export function tasksNamingCalendar(
  db: Db,
  name: string,
): Promise<Pick<TaskRow, 'taskId' | 'definition' | 'overrides'>[]> {
  const pattern = `%"calendar":${JSON.stringify(name).replace(/[!%_]/g, '!$&')}%`;
  return db.query
    .selectFrom('belfryTasks')
    .select(['taskId', 'definition', 'overrides'])
    .where(sql<SqlBool>`(definition like ${pattern} escape '!' or overrides like ${pattern} escape '!')`)
    .where('orphaned', '=', 0)
    .execute();
}
