import { HEARTBEAT_PATH } from '../protocol/messages';
import type { Coordination, Coordinator, WorkerHost } from './coordinator';
import { startHeartbeat } from './heartbeat';
import { Link } from './link';
import { optionError, type WorkerOptions } from './options';
import { websocketDial } from './websocket-dial';

const DEFAULT_SERVER = 'http://127.0.0.1:7300';

/** Server mode. */
export function serverCoordinator(options: Pick<WorkerOptions, 'server' | 'token'>): Coordinator {
  const servers = serverUrls(options.server ?? (process.env.BELFRY_URL?.trim() || DEFAULT_SERVER));
  const token = checkToken(options.token ?? process.env.BELFRY_TOKEN);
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

/** Each as http(s), with any path prefix and no final slash. */
function serverUrls(given: string | readonly string[]): string[] {
  const texts = [given].flat().flatMap((list) => list.split(',').map((text) => text.trim()));
  const urls = texts.filter(Boolean).map((text) => {
    // The text may hold a password, so it is not repeated.
    if (/[@?#]/.test(text)) throw serverError('a URL cannot have a user, password or query; pass the token as "token"');
    if (!/^(http|ws)s?:\/\//i.test(text) || !URL.canParse(text)) {
      throw serverError(`"${text}" is not an http(s) or ws(s) URL such as ${DEFAULT_SERVER}`);
    }
    return new URL(text).href.replace(/^ws/, 'http').replace(/\/+$/, '');
  });
  if (urls.length === 0) throw serverError(`is empty; give a URL such as ${DEFAULT_SERVER}`);
  return urls;
}

function serverError(problem: string): Error {
  return optionError('server', `${problem} (its default is BELFRY_URL)`);
}

function checkToken(given: string | undefined): string {
  const token = given?.trim();
  if (!token) {
    throw optionError(
      'token',
      'is missing; pass it or set BELFRY_TOKEN. A server says where its token is when it starts',
    );
  }
  if (/[^ -~]/.test(token)) throw optionError('token', 'has a line break or a character outside ASCII; copy it again');
  return token;
}
