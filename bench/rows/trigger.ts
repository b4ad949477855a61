import { setTimeout as sleep } from 'node:timers/promises';
import { auditHistory } from '../belfry/history.js';
import { Installation, type Server, type Worker } from '../belfry/installation.js';
import { now } from '../harness/clock.js';
import { indexes, taskId } from '../harness/plan.js';
import { atMost, figure, type Line } from '../harness/report.js';
import { scoped } from '../harness/scope.js';
import { belfryDatabases, DATABASE_TITLES, type DatabaseKind, type Settings } from '../harness/settings.js';
import { tally, type Tally } from '../harness/tally.js';

/** Calls take turns among this many tasks, so that none waits for the previous run of its own task. */
const TASKS = 20;
const WARM_UP_CALLS = 100;
const CALLS = 300;
/** A prime, so that calls fall at every phase of any poll. */
const PAUSE_MS = 13;
/** Keeps the warm-up's runs out of the audited window. */
const GAP_MS = 200;

async function measure(installation: Installation, server: Server, worker: Worker): Promise<Tally> {
  const client = installation.client(server);
  async function call(count: number): Promise<number[]> {
    const times: number[] = [];
    for (const index of indexes(count)) {
      await sleep(PAUSE_MS);
      const calledAt = now();
      times.push(calledAt);
      await client.tasks.trigger(taskId(index % TASKS), { params: { calledAt } });
    }
    return times;
  }
  await call(WARM_UP_CALLS);
  const from = Date.now() + GAP_MS / 2;
  await sleep(GAP_MS);
  const times = await call(CALLS);
  const history = await auditHistory(installation.database, { from, until: Date.now() + GAP_MS }, CALLS, now());
  const result = tally(await worker.call('drain'), CALLS, (_, calledAt) => {
    if (calledAt < from) return 'outside';
    return times.includes(calledAt) ? times.indexOf(calledAt) : 'unscheduled';
  });
  return { ...result, faults: [...result.faults, ...history] };
}

async function measureOn(kind: DatabaseKind, settings: Settings): Promise<Line[]> {
  const installation = await Installation.create(kind, settings);
  const own = await installation.startServer();
  const worker = await installation.startWorker([own.url], { tasks: TASKS, kind: 'triggered' });
  async function line(where: string, server: Server, limit: number): Promise<Line> {
    const { p50, p99, max, faults } = await measure(installation, server, worker);
    const what = `Trigger call to handler start, ${where}, p99 (${DATABASE_TITLES[kind]})`;
    const note = `p50 ${figure(p50, 'ms')}, max ${figure(max, 'ms')}`;
    return { what, unit: 'ms', belfry: p99, target: atMost(limit, 'ms'), faults, note };
  }
  const lines = [await line("on the worker's server", own, 10)];
  if (kind !== 'sqlite') lines.push(await line('across servers', await installation.startServer(), 100));
  return lines;
}

export async function* trigger(settings: Settings): AsyncIterable<Line> {
  for (const kind of belfryDatabases(settings)) yield* await scoped(() => measureOn(kind, settings));
}
