import { batches } from './batch';
import type { Db } from './db';
import type { AppSecretRow, NeedRow } from './hosted-tables';
import type { WorkerWithLease } from './workers';

export type Need = Omit<NeedRow, 'taskId'>;
type SecretKey = Pick<AppSecretRow, 'app' | 'kind'>;

export function listNeeds(db: Db): Promise<Need[]> {
  return db.query.selectFrom('belfryNeeds').select(['app', 'address']).distinct().execute();
}

export async function replaceNeeds(tx: Db, taskIds: string[], needs: NeedRow[]): Promise<void> {
  for (const some of batches(taskIds, () => 0))
    await tx.query.deleteFrom('belfryNeeds').where(tx.oneOf('taskId', some)).execute();
  await tx.insert('belfryNeeds', needs);
}

/** Even if it is gone. */
export function readWorker(db: Db, id: string): Promise<WorkerWithLease | undefined> {
  return db.query
    .selectFrom('belfryWorkers as w')
    .leftJoin('belfryServers as s', 's.id', 'w.serverId')
    .selectAll('w')
    .select('s.leaseUntil')
    .where('w.id', '=', id)
    .executeTakeFirst();
}

export function listAppSecrets(db: Db): Promise<AppSecretRow[]> {
  return db.query.selectFrom('belfryAppSecrets').selectAll().execute();
}

/** Stores the secret unless the app has one of its kind, and returns the one in force, locked. */
export async function initAppSecret(tx: Db, secret: AppSecretRow): Promise<AppSecretRow> {
  await tx.insert('belfryAppSecrets', [secret], 'ignore');
  const select = tx.query.selectFrom('belfryAppSecrets').selectAll();
  return tx.locking(select.where('app', '=', secret.app).where('kind', '=', secret.kind)).executeTakeFirstOrThrow();
}

export async function updateAppSecret(tx: Db, { app, kind, ...set }: AppSecretRow): Promise<void> {
  await tx.update('belfryAppSecrets', [{ where: { app, kind }, set }]);
}

/** False if there was none. */
export async function deleteAppSecret(tx: Db, { app, kind }: SecretKey): Promise<boolean> {
  const statement = tx.query.deleteFrom('belfryAppSecrets').where('app', '=', app).where('kind', '=', kind);
  return (await statement.executeTakeFirstOrThrow()).numDeletedRows > 0n;
}
