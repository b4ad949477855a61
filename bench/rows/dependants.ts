import { setTimeout as sleep } from 'node:timers/promises';
import type { ChainMethods } from '../belfry/chain-process.js';
import { Installation } from '../belfry/installation.js';
import { indexes } from '../harness/plan.js';
import { startRemote } from '../harness/remote.js';
import { atMost, figure, type Line } from '../harness/report.js';
import { scoped } from '../harness/scope.js';
import { belfryDatabases, DATABASE_TITLES, type DatabaseKind, type Settings } from '../harness/settings.js';
import { tally } from '../harness/tally.js';

const WARM_UP_CALLS = 100;
const CALLS = 300;
/** A prime, so that calls fall at every phase of any poll. */
const PAUSE_MS = 23;
const SETTLE_MS = 500;

async function measureOn(kind: DatabaseKind, settings: Settings): Promise<Line> {
  const installation = await Installation.create(kind, settings);
  const server = await installation.startServer();
  const worker = startRemote<ChainMethods>(require.resolve('../belfry/chain-process.js'));
  await worker.call('start', server.url, installation.token);
  const client = installation.client(server);
  async function call(count: number): Promise<ReturnType<ChainMethods['drain']>> {
    for (const _ of indexes(count)) {
      await client.tasks.trigger('parent');
      await sleep(PAUSE_MS);
    }
    await sleep(SETTLE_MS);
    return worker.call('drain');
  }
  await call(WARM_UP_CALLS);
  const parents = new Map<number, number>();
  const { p50, p99, max, faults } = tally(await call(CALLS), CALLS, (_, endedAt) => {
    if (!parents.has(endedAt)) parents.set(endedAt, parents.size);
    return parents.get(endedAt)!;
  });
  const what = `Parent's end to dependant's start, p99 (${DATABASE_TITLES[kind]})`;
  const note = `p50 ${figure(p50, 'ms')}, max ${figure(max, 'ms')}`;
  return { what, unit: 'ms', belfry: p99, target: atMost(30, 'ms'), faults, note };
}

export async function* dependants(settings: Settings): AsyncIterable<Line> {
  for (const kind of belfryDatabases(settings)) yield await scoped(() => measureOn(kind, settings));
}
