import { HEARTBEAT_PATH } from '../protocol/messages';
import type { Coordination, Coordinator, WorkerHost } from './coordinator';
import { startHeartbeat } from './heartbeat';
import { Link } from './link';
import type { WorkerOptions } from './options';
import { serverAddress } from './server-address';
import { websocketDial } from './websocket-dial';

/** Server mode. */
export function serverCoordinator(options: Pick<WorkerOptions, 'server' | 'token'>): Coordinator {
  const { servers, token } = serverAddress(options);
  return {
    start: (host: WorkerHost): Coordination =>
      new Link(host, {
        name: `Belfry at ${servers.join(', ')}`,
        dial: websocketDial(servers, token),
        startHeartbeat: (): (() => void) => {
          const urls = servers.map((server) => server + HEARTBEAT_PATH);
          return startHeartbeat({ urls, token, app: host.app, workerId: host.id }, host.logger);
        },
      }),
  };
}
