import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { ServerKind } from './database-recipes';
import { removeSharedServers, sharedServer } from './shared-servers';

/** Test files ask here for the shared server of a kind, so none starts unless a test needs it. */
export default async function setup(): Promise<() => Promise<void>> {
  const registry = createServer((request, response) => {
    // No kept-alive connection, which could time out just as a test file reuses it.
    response.setHeader('connection', 'close');
    sharedServer(request.url!.slice(1) as ServerKind).then(
      (server) => response.end(server.url),
      (error: unknown) => response.writeHead(500).end(String(error)),
    );
  });
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  process.env.BELFRY_TEST_SERVERS = `http://127.0.0.1:${(registry.address() as AddressInfo).port}`;

  return async () => {
    registry.close();
    await removeSharedServers();
  };
}
