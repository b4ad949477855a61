import type { AuditRow } from './access-tables';
import type { Db } from './db';

export interface AuditFilter {
  /** Without it, entries of every app and of none. */
  apps?: readonly string[] | undefined;
  /** Leaves out entries that belong to no app. */
  appsOnly: boolean;
  actor?: string | undefined;
  action?: string | undefined;
  target?: string | undefined;
  /** On the id: `from` is included, the others are not. */
  from?: string | undefined;
  to?: string | undefined;
  after?: string | undefined;
}

export async function insertAudit(db: Db, rows: AuditRow[]): Promise<void> {
  await db.insert('belfryAudit', rows);
}

/** Latest first. */
export function listAudit(db: Db, filter: AuditFilter, limit: number): Promise<AuditRow[]> {
  let select = db.query.selectFrom('belfryAudit').selectAll();
  if (filter.apps) select = select.where(db.among('app', filter.apps));
  else if (filter.appsOnly) select = select.where('app', 'is not', null);
  for (const name of ['actor', 'action', 'target'] as const) {
    if (filter[name] !== undefined) select = select.where(name, '=', filter[name]);
  }
  if (filter.from !== undefined) select = select.where('id', '>=', filter.from);
  for (const end of [filter.to, filter.after]) if (end !== undefined) select = select.where('id', '<', end);
  return select.orderBy('id', 'desc').limit(limit).execute();
}

/** Returns how many went. */
export async function deleteExpiredAudit(db: Db, now: number, limit: number): Promise<number> {
  const rows = await db.query
    .selectFrom('belfryAudit')
    .select('id')
    .where('expiresAt', '<', now)
    .limit(limit)
    .execute();
  const ids = rows.map(({ id }) => id);
  if (ids.length > 0) await db.query.deleteFrom('belfryAudit').where(db.oneOf('id', ids)).execute();
  return ids.length;
}
