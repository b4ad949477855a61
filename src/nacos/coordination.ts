import { monotonicClock } from '../worker/clock';
import type { Coordination, WorkerHost } from '../worker/coordinator';
import { LocalRuns } from '../worker/local/runs';
import { openAppRecord } from './app-record';
import { Catalog } from './catalog';
import type { Client } from './client';
import { Link } from './link';
import type { Settings } from './options';
import { Shard } from './shard';

/** One worker in Nacos mode: a link, and a state machine for each shard index. */
export class NacosCoordination implements Coordination {
  private readonly link: Link;
  private readonly runs: LocalRuns;
  private catalog: Catalog | undefined;
  private shards: Shard[] = [];
  private isReady = false;
  private isDraining = false;
  /** The link's own handles come and go with its connections. */
  private readonly keepAlive = setInterval(() => {}, 2 ** 30);

  constructor(
    private readonly worker: WorkerHost,
    private readonly settings: Settings,
    /** The start of the names of the app's records. */
    private readonly name: string,
  ) {
    this.link = new Link(worker, settings, {
      opened: (client) => this.opened(client),
      changed: () => this.linkChanged(),
    });
    this.runs = new LocalRuns(worker, monotonicClock, {
      now: this.link.clock.now,
      mayStart: ({ shard }) => this.shards[shard]!.mayStart(),
      hasGate: (lane) => this.shards.every(({ handover }) => handover.hasGate(lane)),
      ended: () => this.shards.forEach((shard) => shard.runsEnded()),
      random: Math.random,
      log: ({ taskId }, _line, level, message) => worker.logger[level](`Task "${taskId}": ${message}`),
      progress(): void {},
    });
    void this.link.run();
  }

  async drain(): Promise<void> {
    this.isDraining = true;
    const drained = Promise.all(this.shards.map((shard) => shard.drain()));
    this.link.drain();
    await drained;
    this.abandon();
  }

  abandon(): void {
    clearInterval(this.keepAlive);
    this.link.close();
  }

  private async opened(client: Client): Promise<void> {
    const { worker, link, runs, name } = this;
    const timeZone = await openAppRecord(client, name, this.catalog ? undefined : this.settings.timeZone);
    if (!this.catalog && !this.isDraining) {
      const catalog = (this.catalog = new Catalog(name, worker.definitions, timeZone));
      const tasks = new Map(catalog.entries.map(({ task }) => [task.taskId, task]));
      const host = { worker, link, runs, catalog, tasks, stepped: (): void => this.stepped() };
      this.shards = Array.from(
        { length: catalog.shards },
        (_, index) => new Shard(host, `${name}::shard-${index}`, index),
      );
      worker.logger.info(`The default time zone is ${timeZone}`);
      const idle = worker.definitions.find(({ taskId }) => !tasks.has(taskId));
      if (idle) worker.logger.warn(`Task "${idle.taskId}" has no schedule, and with nacos() nothing can trigger it`);
    }
    await this.catalog?.publish(client);
  }

  private linkChanged(): void {
    if (!this.link.client) this.isReady = false;
    for (const shard of this.shards) shard.linkChanged();
  }

  private stepped(): void {
    this.worker.setLeader(this.shards[0]!.holds);
    if (this.isReady || !this.link.client || !this.shards.every((shard) => shard.hasDecided)) return;
    this.isReady = true;
    this.worker.registered();
  }
}
