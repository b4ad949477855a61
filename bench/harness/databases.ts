import { join } from 'node:path';
import { query, startDatabaseServer } from '../../test/support/databases.js';
import { defer, temporaryFolder } from './scope.js';
import type { DatabaseKind } from './settings.js';

export { query };
export { freePort } from '../../test/support/ports.js';

/** The same for Belfry and the peers. Everything else, durable commits included, is the server's default. */
const FLAGS = { postgres: ['--shared_buffers=512MB'], mariadb: ['--innodb-buffer-pool-size=512M'] };

/** The URL of an empty database on a server of its own, so that no measurement inherits another's checkpoints. */
export async function startDatabase(kind: DatabaseKind): Promise<string> {
  if (kind === 'sqlite') return `sqlite:${join(temporaryFolder(), 'belfry.db')}`;
  const server = await startDatabaseServer(kind, { flags: FLAGS[kind] });
  defer(() => server.remove());
  return server.createDatabase();
}

/** Gives a peer the statistics that PostgreSQL would have gathered in a long-lived database. */
export async function analyze(url: string): Promise<void> {
  const filled = 'select relid::regclass::text as name from pg_stat_user_tables where pg_relation_size(relid) > 0';
  for (const { name } of await query<{ name: string }>(url, filled)) await query(url, `analyze ${name}`);
}
