// `npm start`: a server on SQLite and the app in examples/server, until Ctrl-C.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { main, ScriptError } from './commands';
import { buildExample } from './examples';
import { prepare } from './prepare';

const HOST = '127.0.0.1';
// Not BELFRY_DATABASE: the example's tasks must not end up in a database that is in real use.
const DATABASE = 'belfry-data/belfry.db';
const CREDENTIALS = 'belfry-data/credentials.json';

async function checkPort(port: string): Promise<void> {
  if (!/^[1-9]\d*$/.test(port) || Number(port) > 65_535) {
    throw new ScriptError(`BELFRY_PORT is "${port}". It must be a number from 1 to 65535.`);
  }
  const probe = createServer().listen(Number(port), HOST);
  await once(probe, 'listening').catch((error: NodeJS.ErrnoException) => {
    const cause = error.code === 'EADDRINUSE' ? 'is already in use' : `cannot be used (${error.code})`;
    throw new ScriptError(
      `Port ${port} ${cause}. Choose another: BELFRY_PORT=${port === '7301' ? 7302 : 7301} npm start`,
    );
  });
  await once(probe.close(), 'close');
}

/** Child processes that end together: on a signal, when npm goes, or when one of them does. */
class Processes {
  private readonly children: ChildProcess[] = [];
  private readonly stopping = new AbortController();
  readonly signal = this.stopping.signal;

  constructor() {
    for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => this.stopping.abort());
    // A signal sent to npm alone ends the shell between us, and never arrives here.
    const parent = process.ppid;
    setInterval(() => process.ppid !== parent && this.stopping.abort(), 250).unref();
  }

  start(name: string, args: string[], env?: NodeJS.ProcessEnv): void {
    // Detached, so that Ctrl-C does not stop the server before the app has handed in its last results.
    const child = spawn(process.execPath, args, {
      detached: process.platform !== 'win32',
      stdio: ['ignore', 'inherit', 'inherit'],
      env: { ...process.env, ...env },
    });
    this.children.unshift(child);
    child.once('exit', (code, signal) => {
      this.children.splice(this.children.indexOf(child), 1);
      this.stopping.abort(new ScriptError(`The ${name} ended (${signal ?? `exit code ${code}`}).`));
    });
  }

  /** Newest first. */
  async stop(): Promise<void> {
    this.stopping.abort();
    while (this.children[0]) {
      const exited = once(this.children[0], 'exit');
      this.children[0].kill('SIGTERM');
      await exited;
    }
    if (this.signal.reason instanceof ScriptError) throw this.signal.reason;
  }
}

async function isReady(url: string, signal: AbortSignal): Promise<boolean> {
  return fetch(`${url}/readyz`, { signal }).then(
    (response) => response.ok,
    () => false,
  );
}

/** The server has already said where its API and credentials are. */
function printDirections(url: string): void {
  const token = process.env.BELFRY_ADMIN_TOKEN
    ? '$BELFRY_ADMIN_TOKEN'
    : `$(node -p "require('./${CREDENTIALS}').adminToken")`;
  console.log(`
The app in examples/server is starting. Ctrl-C stops it and the server. To read the record of its runs:

  curl -H "Authorization: Bearer ${token}" '${url}/api/v1/runs?limit=5'
`);
}

function workerToken(): string {
  if (process.env.BELFRY_ADMIN_TOKEN) return process.env.BELFRY_ADMIN_TOKEN;
  if (existsSync(CREDENTIALS)) return JSON.parse(readFileSync(CREDENTIALS, 'utf8')).workerToken;
  throw new ScriptError(`${CREDENTIALS} is gone. Set BELFRY_ADMIN_TOKEN, or delete ${DATABASE} to start afresh.`);
}

main(async () => {
  const port = process.env.BELFRY_PORT || '7300';
  const url = `http://${HOST}:${port}`;
  await checkPort(port);
  prepare();
  const app = buildExample('server');

  const processes = new Processes();
  const { signal } = processes;
  try {
    const flags = ['--database', `sqlite:${DATABASE}`, '--host', HOST, '--port', port];
    processes.start('server', ['dist/cli/main.js', 'server', ...flags], { BELFRY_READ_DATABASE: undefined });
    while (!signal.aborted && !(await isReady(url, signal))) await sleep(50);
    if (signal.aborted) return;

    const token = workerToken();
    printDirections(url);
    processes.start('example app', [app], { BELFRY_URL: url, BELFRY_TOKEN: token });
    await once(signal, 'abort');
  } finally {
    await processes.stop();
  }
  console.log('Stopped.');
});
