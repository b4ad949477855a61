import { sql } from 'kysely';
import type { Db } from './db';
import type { ServerRow } from './tables';

export async function readClock(db: Db): Promise<number> {
  return (await db.query.selectNoFrom(db.dialect.now.as('now')).executeTakeFirstOrThrow()).now;
}

export function listServers(db: Db): Promise<ServerRow[]> {
  return db.query.selectFrom('belfryServers').selectAll().orderBy('node').execute();
}

/** Takes a node number that was never used, or that `previous` had. False if another server was quicker. */
export async function takeNode(db: Db, server: ServerRow, previous: ServerRow | undefined): Promise<boolean> {
  if (!previous) return (await db.insert('belfryServers', [server], 'ignore')) === 1;
  const { node, ...set } = server;
  const where = { node, id: previous.id, leaseUntil: previous.leaseUntil };
  return (await db.update('belfryServers', [{ where, set }])) === 1;
}

/** With `unbroken`, only a lease that has not run out on the database's clock is extended. */
export async function extendLease(
  db: Db,
  server: Pick<ServerRow, 'node' | 'id' | 'idsUntil' | 'skew'>,
  ms: number,
  unbroken: boolean,
): Promise<boolean> {
  const { now } = db.dialect;
  const { numUpdatedRows } = await db.query
    .updateTable('belfryServers')
    .set({ leaseUntil: sql`round(${now}) + ${sql.lit(ms)}`, idsUntil: server.idsUntil, skew: server.skew })
    .where('node', '=', server.node)
    .where('id', '=', server.id)
    .where('stopped', '=', 0)
    .$if(unbroken, (update) => update.where('leaseUntil', '>', sql<number>`round(${now})`))
    .executeTakeFirstOrThrow();
  return numUpdatedRows === 1n;
}

export async function endLease(
  db: Db,
  { node, id, ...set }: Pick<ServerRow, 'node' | 'id' | 'idsUntil' | 'leaseUntil'>,
): Promise<void> {
  await db.update('belfryServers', [{ where: { node, id }, set: { ...set, stopped: 1 } }]);
}

export async function endSilentSessions(db: Db): Promise<void> {
  await db.dialect.endSilentSessions?.execute(db.query);
}
