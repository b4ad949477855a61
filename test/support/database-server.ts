import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, closeSync, existsSync, mkdirSync, openSync, readFileSync, statSync } from 'node:fs';
import { mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { recipes, type ServerKind } from './database-recipes';
import { freePort } from './ports';
import { createDatabaseOn, query } from './query';
import { childrenOf, createScratch, signal } from './scratch';
import { cacheFolder } from './system';
import { waitFor } from './wait';

const run = promisify(execFile);

export interface DatabaseServerOptions {
  /** Passed last, so they win: `--shared_buffers=1GB`, `--innodb-buffer-pool-size=1G`. */
  flags?: string[];
  /** The server's own time zone, an IANA name. */
  timeZone?: string;
  env?: Record<string, string>;
}

export interface DatabaseServer {
  kind: ServerKind;
  port: number;
  /** The administrator's URL. Keep data in a database from `createDatabase`. */
  url: string;
  /** The main process, then its children. Empty while stopped. */
  pids(): number[];
  /** What the server has printed. */
  log(): string;
  createDatabase(): Promise<string>;
  /** An orderly shutdown. */
  stop(): Promise<void>;
  /** SIGKILL to every process. */
  kill(): Promise<void>;
  /** Starts again on the same port and data, and resolves when queries are answered. */
  start(): Promise<void>;
  freeze(): void;
  thaw(): void;
  /** Ends the server and deletes its data. Happens by itself when this process ends, however it does. */
  remove(): Promise<void>;
}

/** A real, throw-away server on a free loopback port. Works outside vitest too. */
export async function startDatabaseServer(
  kind: ServerKind,
  { flags = [], timeZone, env }: DatabaseServerOptions = {},
): Promise<DatabaseServer> {
  const recipe = recipes[kind];
  const user = recipe.user();
  const scratch = createScratch(kind);
  const data = join(scratch.path, 'data');
  const logFile = join(scratch.path, 'log');
  const port = await freePort();
  const url = recipe.url(port);
  let child: ChildProcess | undefined;

  const pids = (): number[] => (child?.pid ? [child.pid, ...childrenOf(child.pid)] : []);
  const signalAll = (name: NodeJS.Signals): void => pids().forEach((pid) => signal(pid, name));
  const log = (): string => readFileSync(logFile, 'utf8');

  function freeze(): void {
    // The parent first, so that it forks no child that the list would miss.
    child?.kill('SIGSTOP');
    signalAll('SIGSTOP');
  }

  async function end(send: (running: ChildProcess) => void): Promise<void> {
    if (!child) return;
    const exited = once(child, 'exit');
    child.ref();
    send(child);
    await exited;
  }

  function launch(): void {
    const output = openSync(logFile, 'a');
    const zoneFlags = timeZone ? recipe.timeZoneFlags(timeZone) : [];
    child = spawn(recipe.program(), [...recipe.flags(data, port), ...zoneFlags, ...flags], {
      ...user,
      cwd: scratch.path,
      env: { ...process.env, ...(timeZone && { TZ: timeZone }), ...env },
      stdio: ['ignore', output, output],
    });
    closeSync(output);
    scratch.adopt(child);
    child.once('exit', () => (child = undefined)).unref();
  }

  async function start(): Promise<void> {
    // PostgreSQL refuses to start while children of a killed server are still dying.
    for (let tries = 0; tries < 10; tries++) {
      if (!child) launch();
      const message = (): string => `${kind} to start:\n${log()}`;
      await waitFor(async () => !child || (await query(url, 'select 1')), { timeout: 100_000, message });
      if (child) return;
    }
    throw new Error(`${kind} ended as it started:\n${log().slice(-2000)}`);
  }

  const server: DatabaseServer = {
    kind,
    port,
    url,
    pids,
    log,
    start,
    freeze,
    thaw: () => signalAll('SIGCONT'),
    createDatabase: () => createDatabaseOn(url),
    stop: () =>
      end((running) => {
        server.thaw();
        running.kill(recipe.stopSignal);
      }),
    kill: () =>
      end(() => {
        freeze();
        signalAll('SIGKILL');
      }),
    async remove() {
      await server.kill();
      await scratch.remove();
    },
  };

  try {
    await run('cp', ['-Rp', await preparedData(kind), data]);
    if (user.uid) await run('chown', ['-R', `${user.uid}:${user.gid}`, scratch.path]);
    await start();
  } catch (error) {
    await server.remove();
    throw error;
  }
  return server;
}

/** Initialising takes seconds and copying does not, so it is done once for each build of a server. */
async function preparedData(kind: ServerKind): Promise<string> {
  const recipe = recipes[kind];
  const identity = JSON.stringify([statSync(recipe.program()).mtimeMs, recipe.initialise('')]);
  const cached = join(cacheFolder, 'data', `${kind}-${createHash('sha1').update(identity).digest('hex').slice(0, 12)}`);
  if (existsSync(cached)) return cached;

  const scratch = createScratch(`${kind}-init`);
  const user = recipe.user();
  if (user.uid) chownSync(scratch.path, user.uid, user.gid!);
  const [command, ...flags] = recipe.initialise(join(scratch.path, 'data'));
  await run(command, flags, { ...user, cwd: scratch.path });

  // Others may be doing the same: the folder appears whole, and the first to finish wins.
  mkdirSync(dirname(cached), { recursive: true });
  const draft = await mkdtemp(`${cached}-`);
  await run('cp', ['-Rp', join(scratch.path, 'data'), draft]);
  await rename(join(draft, 'data'), cached).catch((error: unknown) => {
    if (!existsSync(cached)) throw error;
  });
  await Promise.all([rm(draft, { recursive: true }), scratch.remove()]);
  return cached;
}
