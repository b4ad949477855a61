import { type RawBuilder, sql, type SqlBool } from 'kysely';
import type { Db } from './db';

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
