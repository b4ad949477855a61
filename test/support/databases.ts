import { join } from 'node:path';
import type { DatabaseKind } from './database-kinds';
import type { ServerKind } from './database-recipes';
import { createDatabaseOn } from './query';
import { createScratch, type Scratch } from './scratch';
import { sharedServer } from './shared-servers';

export { databases, serverDatabases, type DatabaseKind } from './database-kinds';
export type { ServerKind } from './database-recipes';
export { startDatabaseServer, type DatabaseServer, type DatabaseServerOptions } from './database-server';
export { query } from './query';

let sqliteFolder: Scratch | undefined;

/**
 * The URL of a new, empty database. Its server is shared between test files: a test that stops, freezes or
 * reconfigures a server takes its own from `startDatabaseServer`.
 */
export async function createDatabase(kind: DatabaseKind): Promise<string> {
  if (kind !== 'sqlite') return createDatabaseOn(await sharedServerUrl(kind));
  sqliteFolder ??= createScratch('sqlite');
  return `sqlite:${join(sqliteFolder.path, `${crypto.randomUUID()}.db`)}`;
}

async function sharedServerUrl(kind: ServerKind): Promise<string> {
  const registry = process.env.BELFRY_TEST_SERVERS;
  if (!registry) return (await sharedServer(kind)).url;
  const response = await fetch(`${registry}/${kind}`);
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}
