// Alert channels, and the alerts on their way through them.
import { sql } from 'kysely';
import type { AlertRow, ChannelRow, DestinationRow } from './alert-tables';
import type { Db } from './db';

export type Address = Pick<DestinationRow, 'channel' | 'recipient'>;

export function listChannels(db: Db): Promise<ChannelRow[]> {
  return db.query.selectFrom('belfryChannels').selectAll().orderBy('name').execute();
}

/** Its destinations begin afresh, so a mended channel is tried as soon as any send under way must have ended. */
export async function writeChannel(tx: Db, { name, ...set }: ChannelRow, claimedUntil: number): Promise<void> {
  if ((await tx.update('belfryChannels', [{ where: { name }, set }])) === 0)
    await tx.insert('belfryChannels', [{ name, ...set }]);
  const failing = tx.query.updateTable('belfryDestinations').set({ nextAt: claimedUntil, failures: 0 });
  await failing.where('channel', '=', name).where('nextAt', '>', claimedUntil).execute();
  if (!set.enabled) await tx.query.deleteFrom('belfryAlerts').where('channel', '=', name).execute();
}

export async function deleteChannel(tx: Db, name: string): Promise<void> {
  await tx.query.deleteFrom('belfryChannels').where('name', '=', name).execute();
  for (const table of ['belfryAlerts', 'belfryDestinations'] as const)
    await tx.query.deleteFrom(table).where('channel', '=', name).execute();
}

export async function insertAlerts(tx: Db, alerts: AlertRow[]): Promise<void> {
  const addresses = new Map(
    alerts.map(({ channel, recipient }) => [`${channel}\n${recipient}`, { channel, recipient }]),
  );
  const fresh = [...addresses.values()].map((address) => ({ ...address, nextAt: 0, streak: 0, failures: 0 }));
  await tx.insert('belfryDestinations', fresh, 'ignore');
  await tx.insert('belfryAlerts', alerts);
}

export type Backlog = DestinationRow & { pending: number; oldestAt: number };

/** The destinations that have alerts waiting, the longest wait first. */
export function listBacklogs(db: Db): Promise<Backlog[]> {
  const waiting = db.query
    .selectFrom('belfryAlerts')
    .select(['channel', 'recipient', sql<number>`count(*)`.as('pending'), sql<number>`min(created_at)`.as('oldestAt')])
    .groupBy(['channel', 'recipient']);
  return db.query
    .selectFrom(waiting.as('a'))
    .innerJoin('belfryDestinations as d', (join) =>
      join.onRef('d.channel', '=', 'a.channel').onRef('d.recipient', '=', 'a.recipient'),
    )
    .selectAll('d')
    .select(['a.pending', 'a.oldestAt'])
    .orderBy('a.oldestAt')
    .execute();
}

export function listDestinations(db: Db): Promise<DestinationRow[]> {
  return db.query.selectFrom('belfryDestinations').selectAll().execute();
}

/** Compare-and-set on `nextAt`. False if another server has moved it. */
export async function moveDestination(
  db: Db,
  { channel, recipient, nextAt }: Address & { nextAt: number },
  set: Partial<DestinationRow>,
): Promise<boolean> {
  return (await db.update('belfryDestinations', [{ where: { channel, recipient, nextAt }, set }])) === 1;
}

/** The alerts of the message that was last tried, or else the oldest, which now become the message `id`. */
export async function takeMessage(
  tx: Db,
  { channel, recipient }: Address,
  id: string,
  limit: number,
): Promise<AlertRow[]> {
  const waiting = tx.query
    .selectFrom('belfryAlerts')
    .selectAll()
    .where('channel', '=', channel)
    .where('recipient', '=', recipient);
  const tried = await waiting.where('message', 'is not', null).orderBy('id').execute();
  if (tried.length > 0) return tried;
  const alerts = await waiting.orderBy('id').limit(limit).execute();
  await tx.update(
    'belfryAlerts',
    alerts.map((alert) => ({ where: { id: alert.id }, set: { message: id } })),
  );
  return alerts.map((alert) => ({ ...alert, message: id }));
}

export async function deleteAlerts(db: Db, alerts: AlertRow[]): Promise<void> {
  const ids = alerts.map((alert) => alert.id);
  await db.query.deleteFrom('belfryAlerts').where(db.oneOf('id', ids)).execute();
}
