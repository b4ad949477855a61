// Real servers and workers, each a process, with a proxy on every link between them and to the database.
import { chmodSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Client, createClient, type WorkerOptions } from '../../dist/index.js';
import { createDatabase, type DatabaseKind, type DatabaseServer, startDatabaseServer } from '../support/databases';
import { freePort } from '../support/ports';
import { HostClock, NodeProcess } from '../support/processes';
import { type Proxy, startProxy } from '../support/proxy';
import { createScratch } from '../support/scratch';
import { waitFor } from '../support/wait';
import type { ClockStep, TaskSpec } from './checker/evidence';
import { type LedgerWorker, readLedger, type Start, trueTime } from './ledger';

/** Room for the million runs of a soak. */
const INNODB = '--innodb-buffer-pool-size=768M';
const BUFFERS = { postgres: '--shared_buffers=768MB', mariadb: INNODB, mysql: INNODB };

const TOKEN = 'a-token-for-the-fault-suite';
/** For a process to start, or for things to come right, on a machine that is busy with much else. */
export const PATIENCE = { timeout: 120_000, interval: 100 };

export interface ClusterOptions {
  kind: DatabaseKind;
  tasks: TaskSpec[];
  /** In embedded mode the workers reach the database themselves, and a server only serves the API. */
  mode?: 'server' | 'embedded';
  /** A database server that no other test uses, so that it may be stopped. */
  ownDatabase?: boolean;
  /** Gives every host a clock that can be set. */
  clocks?: boolean;
  /** The build to run. */
  dist?: string;
}

export interface Host {
  process: NodeProcess;
  /** To the database, or from a worker to each of its servers. */
  links: Proxy[];
  /** Undefined on the database's own host. */
  clock?: HostClock;
}

export interface ServerHost extends Host {
  port: number;
  url: string;
  client: Client;
}

export class Cluster {
  readonly servers: ServerHost[] = [];
  readonly workers: Host[] = [];
  readonly scratch = createScratch('cluster');
  readonly clockSteps: ClockStep[] = [];
  url!: string;
  database: DatabaseServer | undefined;
  private databaseClock: HostClock | undefined;
  private readonly dist: string;

  constructor(readonly options: ClusterOptions) {
    this.dist = resolve(options.dist ?? join(__dirname, '../../dist'));
  }

  async openDatabase(): Promise<void> {
    const { kind, ownDatabase, clocks } = this.options;
    // PostgreSQL reads its clock's file as another user.
    chmodSync(this.scratch.path, 0o755);
    if (clocks && (ownDatabase || kind === 'sqlite')) this.databaseClock = this.newClock('database');
    if (ownDatabase && kind !== 'sqlite')
      this.database = await startDatabaseServer(kind, { env: this.databaseClock?.env, flags: [BUFFERS[kind]] });
    this.url = await (this.database?.createDatabase() ?? createDatabase(kind));
  }

  /** Starts a server, without waiting for it. */
  async addServer({ database = this.url, skew = 0 } = {}): Promise<ServerHost> {
    const name = `server${this.servers.length}`;
    const [port, route] = await Promise.all([freePort(), this.routeTo(database)]);
    const args = [join(this.dist, 'cli/main.js'), 'server', `--port=${port}`, `--database=${route.url}`];
    const url = `http://127.0.0.1:${port}`;
    const host = this.startHost(name, [...args, '--time-zone=UTC'], route.links, skew, true);
    const server = { ...host, port, url, client: createClient({ server: url, token: TOKEN }) };
    this.servers.push(server);
    return server;
  }

  /** Starts a worker, without waiting for it. `ports` are those of the servers that it knows. */
  async addWorker({
    ports = this.servers.map(({ port }) => port),
    skew = 0,
    ...options
  }: { ports?: number[]; skew?: number } & Partial<WorkerOptions> = {}): Promise<Host> {
    const name = `worker${this.workers.length}`;
    const route = this.options.mode === 'embedded' ? await this.routeTo(this.url) : undefined;
    const links = route?.links ?? (await Promise.all(ports.map((port) => startProxy(port))));
    if (!route) Object.assign(options, { token: TOKEN, server: links.map(({ port }) => `http://127.0.0.1:${port}`) });
    const folder = this.scratch.path;
    const settings = { dist: this.dist, folder, name, tasks: this.options.tasks, database: route?.url, options };
    writeFileSync(join(folder, `${name}.json`), JSON.stringify(settings));
    const worker = this.startHost(name, [join(__dirname, 'worker.mjs'), `${name}.json`], links, skew, !!route);
    this.workers.push(worker);
    return worker;
  }

  /** Resolves once the server is ready. One that starts while its database is away exits, and is started again. */
  async serving(server: ServerHost): Promise<void> {
    const ready = async () => {
      server.process.start();
      return (await readiness(server)) === 200;
    };
    await waitFor(ready, {
      ...PATIENCE,
      message: () => `${server.process.name}:\n${server.process.log().slice(-2000)}`,
    });
  }

  /** Resolves, with its id, once the worker's present life is connected. */
  async connected(worker: Host): Promise<string> {
    const ready = () => {
      const life = this.ledger().workers.find(({ pid }) => pid === worker.process.life.pid);
      return life?.statuses.at(-1)?.status === 'ready' && life.id;
    };
    return waitFor(ready, {
      ...PATIENCE,
      message: () => `${worker.process.name}:\n${worker.process.log().slice(-2000)}`,
    });
  }

  ledger(): { starts: Start[]; workers: LedgerWorker[] } {
    return readLedger(this.scratch.path);
  }

  /** Resolves with the starts that match, once there are this many. */
  async started(count: number, matches: (start: Start) => unknown = () => true): Promise<Start[]> {
    let starts: Start[] = [];
    const enough = () => (starts = this.ledger().starts.filter(matches)).length >= count;
    await waitFor(enough, { ...PATIENCE, message: () => `${count} starts of ${matches}; saw ${starts.length}` });
    return starts;
  }

  /** Lets the handlers of `held` tasks end. */
  release(): void {
    writeFileSync(join(this.scratch.path, 'released'), '');
  }

  stepDatabaseClock(by: number): void {
    const offset = this.databaseClock!.offset + by;
    this.clockSteps.push({ at: trueTime(), offset });
    this.databaseClock!.set(offset);
  }

  async remove(): Promise<void> {
    const hosts = [...this.workers, ...this.servers];
    await Promise.all(hosts.map((host) => host.process.kill()));
    await Promise.all(hosts.flatMap((host) => host.links.map((link) => link.close())));
    await Promise.all([this.database?.remove(), this.scratch.remove()]);
  }

  private startHost(name: string, args: string[], links: Proxy[], skew: number, opensDatabase: boolean): Host {
    // SQLite's clock is that of the one host whose processes open it.
    const shared = opensDatabase && this.options.kind === 'sqlite';
    const clock = this.options.clocks && !shared ? this.newClock(name) : undefined;
    clock?.set(skew);
    const env = { BELFRY_ADMIN_TOKEN: TOKEN, ...(shared ? this.databaseClock : clock)?.env };
    const process = new NodeProcess(name, this.scratch, args, env);
    process.start();
    return { process, links, clock };
  }

  private newClock(name: string): HostClock {
    return new HostClock(join(this.scratch.path, `${name}.clock`));
  }

  private async routeTo(database: string): Promise<{ url: string; links: Proxy[] }> {
    if (database.startsWith('sqlite:')) return { url: database, links: [] };
    const url = new URL(database);
    const link = await startProxy(Number(url.port));
    url.port = String(link.port);
    return { url: url.href, links: [link] };
  }
}

export async function readiness(server: ServerHost): Promise<number> {
  const response = await fetch(`${server.url}/readyz`, { signal: AbortSignal.timeout(5000) });
  await response.arrayBuffer();
  return response.status;
}

/** Adds servers and workers, and resolves when all are at work. */
export async function populate(cluster: Cluster, servers: number, workers: number): Promise<void> {
  for (let count = 0; count < servers; count++) await cluster.addServer();
  await Promise.all(cluster.servers.map((server) => cluster.serving(server)));
  for (let count = 0; count < workers; count++) await cluster.addWorker();
  await Promise.all(cluster.workers.map((worker) => cluster.connected(worker)));
}
