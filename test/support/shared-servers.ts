import type { ServerKind } from './database-recipes';
import type { DatabaseServer } from './database-server';

const started = new Map<ServerKind, Promise<DatabaseServer>>();

/** This process's one server of a kind, started when first asked for. */
export function sharedServer(kind: ServerKind): Promise<DatabaseServer> {
  if (!started.has(kind)) {
    started.set(
      kind,
      import('./database-server.js').then(({ startDatabaseServer }) => startDatabaseServer(kind)),
    );
  }
  return started.get(kind)!;
}

export async function removeSharedServers(): Promise<void> {
  await Promise.allSettled([...started.values()].map(async (server) => (await server).remove()));
  started.clear();
}
