// Changes to tasks that meet a fault half-way.
import { describe, expect, test } from 'vitest';
import { query } from '../support/databases';
import { canRun } from '../support/system';
import { waitFor } from '../support/wait';
import { type Cluster, PATIENCE, populate, type ServerHost } from './cluster';
import { trueTime } from './ledger';
import { Operator } from './operators';
import {
  answersReadyz,
  commitAfter,
  keepsFiring,
  oneServerDatabase,
  openCluster,
  patiently,
  promisesKept,
  updateOf,
  waitTogether,
  workerOnFirstServer,
} from './scenario';

waitTogether();

const tasks = [{ taskId: 'tick', fixedRate: 1000, overlap: 'allow' as const }];

async function clockIsBehind({ client }: ServerHost, ms: number): Promise<void> {
  await waitFor(async () => (await client.servers.list()).items[0].clockSkewMs > ms, PATIENCE);
}

/** Makes the request twice: the first is committed but fails. Meanwhile the worker's server cannot hear of it. */
async function repeatedAfterLostReply(cluster: Cluster, request: (server: ServerHost) => Promise<unknown>) {
  const [first, second] = cluster.servers;
  void second.links[0].dropNextReplyTo(commitAfter(updateOf('tasks')));
  first.links[0].hold();
  await expect(request(second)).rejects.toMatchObject({ status: 503 });
  await patiently(() => request(second));
  const repliedAt = trueTime();
  await answersReadyz(first, 503);
  first.links[0].heal();
  return repliedAt;
}

describe.concurrent.each(oneServerDatabase)('on %s', (kind) => {
  test('a pause that is repeated after a lost reply holds once it is answered', async (context) => {
    const cluster = await openCluster(context, { kind, tasks });
    await workerOnFirstServer(cluster);
    await keepsFiring(cluster, 3);
    const repliedAt = await repeatedAfterLostReply(cluster, ({ client }) => client.tasks.pause('tick'));
    expect(cluster.ledger().starts.filter(({ slot }) => slot > repliedAt)).toEqual([]);
  });

  test('a resume that overtakes its pause takes no slot apart', async (context) => {
    const cluster = await openCluster(context, { kind, tasks: [{ ...tasks[0], fixedRate: 200, shards: 2 }] });
    const { first, second } = await workerOnFirstServer(cluster);
    await cluster.connected(await cluster.addWorker({ ports: [second.port] }));
    await keepsFiring(cluster, 30);
    // One shard of each planned slot is cancelled at once, and the other only when its server hears of the pause.
    first.links[0].hold();
    const pausing = patiently(() => second.client.tasks.pause('tick'));
    let paused = false;
    void pausing.then(
      () => (paused = true),
      () => {},
    );
    // If the first server was held with the clock locked, every planned slot has passed by the time the pause gets it.
    const cancelled = async () =>
      (await query(cluster.url, `select 1 from belfry_runs where status = 'cancelled'`)).length > 0;
    await waitFor(async () => paused || (await cancelled()), PATIENCE);
    // A new schedule, so that what is deleted is not planned again.
    await patiently(() => second.client.tasks.patch('tick', { fixedRate: '1h' }));
    await patiently(() => second.client.tasks.resume('tick'));
    first.links[0].heal();
    await pausing;
    const odd = `select slot from belfry_runs where missed is null group by slot having count(*) <> 2`;
    expect(await query(cluster.url, odd)).toEqual([]);
  });

  describe.runIf(canRun('faketime'))("when the database's clock has stepped back", () => {
    test('a resume does not plan slots that were counted as missed', async (context) => {
      const cluster = await openCluster(context, { kind, tasks, ownDatabase: true, clocks: true });
      await populate(cluster, 1, 1);
      const [[server], [worker]] = [cluster.servers, cluster.workers];
      const { client } = server;
      await worker.process.stop();
      await waitFor(async () => Date.parse((await client.tasks.get('tick')).nextRunAt!) < Date.now() - 9000, PATIENCE);
      const operator = new Operator(cluster, [], 'only');
      const pause = await operator.ask(({ tasks }) => tasks.pause('tick'));
      cluster.stepDatabaseClock(-8000);
      await clockIsBehind(server, 7000);
      const resume = await operator.ask(({ tasks }) => tasks.resume('tick'));
      worker.process.start();
      await cluster.connected(worker);
      await promisesKept(cluster, trueTime(), [
        { kind: 'pause', taskId: 'tick', ...pause.times },
        { kind: 'resume', taskId: 'tick', ...resume.times },
      ]);
    });

    test('a server that was cut off meanwhile does not resume a task by the old clock', async (context) => {
      const paused = [{ ...tasks[0], initialState: 'paused' as const }];
      const cluster = await openCluster(context, { kind, tasks: paused, ownDatabase: true, clocks: true });
      await populate(cluster, 2, 1);
      const [cutOff, other] = cluster.servers;
      await patiently(() => cutOff.client.tasks.pause('tick'));
      cutOff.links[0].silence();
      await answersReadyz(cutOff, 503);
      cluster.stepDatabaseClock(-3_600_000);
      await waitFor(
        async () => (await other.client.servers.list()).items.some(({ clockSkewMs }) => clockSkewMs > 3_000_000),
        PATIENCE,
      );

      // The lease's connection stays silent until it times out, so the change comes first.
      cutOff.links[0].heal({ keepBroken: true });
      const { nextRunAt } = await patiently(() => cutOff.client.tasks.resume('tick'));
      expect(Date.parse(nextRunAt!)).toBeLessThan(Date.now() - 3_000_000);
    });
  });
});
