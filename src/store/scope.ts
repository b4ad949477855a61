import { type RawBuilder, type SelectQueryBuilder, sql, type SqlBool } from 'kysely';
import type { Db } from './db';
import type { TableName, Tables } from './tables';

/** The apps that a read is narrowed to. Undefined for all. */
export type Apps = readonly string[] | undefined;

export function inApps(db: Db, column: string, apps: Apps): RawBuilder<SqlBool> {
  return apps ? db.among(column, apps) : sql`true`;
}

/** Hides a test from the query planner, so that it cannot be tempted by that column's index. */
export function unindexed(test: RawBuilder<unknown>): RawBuilder<SqlBool> {
  return sql`(${test}) is true`;
}

/** Each branch keeps its own order and limit. */
export function unionAll(branches: readonly unknown[]): RawBuilder<unknown> {
  return sql.join(
    branches.map((branch, index) => sql`select * from ${branch} as ${sql.id(`b${index}`)}`),
    sql` union all `,
  );
}

/** Selects from a table that is to be read, latest first, through this one of its indexes. */
export function through<Name extends TableName>(
  db: Db,
  table: Name,
  index: string,
): SelectQueryBuilder<Tables, Name, object> {
  const forced = db.dialect.forceIndex?.(`${table}_${index}`) ?? sql``;
  // A raw table must have an alias, which cannot follow the hint, so the pair is passed off as a table's name.
  return db.query.selectFrom(sql`${sql.table(table)} ${forced}` as never) as never;
}
