// SQL that PostgreSQL and SQLite spell alike.
import { type RawBuilder, sql } from 'kysely';
import type { UpdateParts } from './dialect';

export function insertOrIgnore(intoAndSelect: RawBuilder<unknown>): RawBuilder<unknown> {
  // Without a WHERE, SQLite would read ON as the start of a join.
  return sql`insert ${intoAndSelect} where true on conflict do nothing`;
}

export function update({ table, rows, set, where }: UpdateParts): RawBuilder<unknown> {
  const assignments = sql.join(set.map(([column, value]) => sql`${sql.id(column)} = ${value}`));
  return sql`update ${table} set ${assignments} ${rows ? sql`from ${rows}` : sql``} where ${where}`;
}
