import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { type Logger, pino } from 'pino';
import { type Credentials, ensureCredentials } from '../access/credentials';
import { checkAdminToken, Tokens } from '../access/tokens';
import { createApp } from '../api/app';
import { checkXxlJobToken } from '../executors/app-secrets';
import { Hosts } from '../executors/hosts';
import { serveWorkers } from '../executors/worker-socket';
import { parseDatabaseUrl } from '../store/url';
import { startCore } from './core';
import { DEFAULTS } from './defaults';
import type { SharedSettings } from './settings';
import { VERSION } from './version';

export interface ServerOptions extends SharedSettings {
  /** `sqlite:PATH`, `postgres://…` or `mysql://…`. */
  database?: string | undefined;
  /** A replica of it, for lists of runs and for charts. */
  readDatabase?: string | undefined;
  host?: string | undefined;
  /** 0 takes any free port. */
  port?: number | undefined;
  /** The installation's default, fixed at its first start. Default: the host's. */
  timeZone?: string | undefined;
  /** Without one, the first start makes tokens and writes them to a file. */
  adminToken?: string | undefined;
  /** The addresses or ranges, separated by commas, of proxies whose X-Forwarded-* headers are believed. */
  trustProxy?: string | undefined;
  /** The access token of XXL-JOB executors, for apps that have none of their own. */
  xxlJobToken?: string | undefined;
  logLevel?: 'debug' | 'info' | 'warn' | 'error' | 'silent' | undefined;
}

export interface Server extends AsyncDisposable {
  readonly url: string;
  readonly timeZone: string;
  /** Where the generated tokens are, unless `adminToken` was given. */
  readonly credentials: Credentials | undefined;
  /** Hands its workers to other servers, finishes the requests under way, and closes everything. */
  stop(): Promise<void>;
}

/** Requests still unanswered this long after a stop began are cut off. */
const REQUEST_GRACE_MS = 5000;

export async function startServer(options: ServerOptions = {}): Promise<Server> {
  const { database: url = DEFAULTS.database, host = DEFAULTS.host, port = DEFAULTS.port } = options;
  const adminToken = options.adminToken === undefined ? undefined : checkAdminToken(options.adminToken);
  const xxlJobToken = options.xxlJobToken?.trim() ? checkXxlJobToken(options.xxlJobToken.trim()) : undefined;
  const log: Logger = pino({
    level: options.logLevel ?? 'info',
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
  });

  const core = await startCore({ ...options, database: url, timeZone: options.timeZone }, log);
  const { engine } = core;
  const { database } = engine;
  const hosts = new Hosts(engine, xxlJobToken);
  let app: FastifyInstance | undefined;
  let closeSockets: (() => void) | undefined;
  let stopping: Promise<void> | undefined;

  async function shutDown(): Promise<void> {
    await hosts.stop();
    engine.turnWorkersAway();
    closeSockets?.();
    const cutOff = setTimeout(() => app?.server.closeAllConnections(), REQUEST_GRACE_MS);
    await app?.close();
    clearTimeout(cutOff);
    await core.stop();
  }
  const stop = (): Promise<void> => (stopping ??= shutDown());

  try {
    const credentials =
      adminToken === undefined
        ? await ensureCredentials(database.changes, credentialsFile(url), Math.floor(engine.clock.now()))
        : undefined;
    const tokens = new Tokens(database.joining, engine.clock, adminToken);
    app = await createApp(engine, tokens, log, { hosts, version: VERSION, trustProxy: options.trustProxy });
    closeSockets = serveWorkers(app.server, engine, tokens);
    await app.listen({ host, port });
    const address = `http://${host.includes(':') ? `[${host}]` : host}:${(app.server.address() as AddressInfo).port}`;
    return { url: address, timeZone: engine.timeZone, credentials, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    throw new Error(`Port ${port} on ${host} is in use. Stop what has it, or choose another with --port.`, {
      cause: error,
    });
  }
}

/** Beside a SQLite database, or else where the default one would be. */
function credentialsFile(url: string): string {
  const target = parseDatabaseUrl(url);
  return target.kind === 'sqlite' ? join(dirname(target.path), 'credentials.json') : credentialsFile(DEFAULTS.database);
}
