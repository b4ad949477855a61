import { setTimeout as sleep } from 'node:timers/promises';
import { SEARCHES, SEEDED_TASKS, seedHistory } from '../../test/history/seed.js';
import { Installation, type Server } from '../belfry/installation.js';
import { now } from '../harness/clock.js';
import { query } from '../harness/databases.js';
import { measureLag, type Lag } from '../harness/lag.js';
import { atMost, describeLag, figure, progress, type Line } from '../harness/report.js';
import { scoped } from '../harness/scope.js';
import { belfryDatabases, DATABASE_TITLES, durationOf, type Settings } from '../harness/settings.js';

type Client = ReturnType<Installation['client']>;
type Calls = [name: string, call: () => Promise<unknown>][];

const DAY = 86_400_000;
const TRIES = 5;
/** Between the calls of the console's load: about what twenty open pages ask for. */
const PAUSE_MS = 50;

function consoleCalls(client: Client): Calls {
  const month = new Date(Date.now() - 30 * DAY);
  return [
    ['overview', () => client.overview()],
    ['tasks with recent runs', () => client.tasks.list({ recent: 20 })],
    ['coming load', () => client.stats.upcoming()],
    ...[{}, { from: month }, { app: 'app3' }, { taskId: 'busy' }, { taskId: 'task7', from: month }].map(
      (filter): Calls[0] => [
        `chart by ${Object.keys(filter).join(' and ') || 'nothing'}`,
        () => client.stats.series(filter),
      ],
    ),
    ...SEARCHES.flatMap((search): Calls => [
      [`runs ${JSON.stringify(search)}`, () => client.runs.list(search)],
      [
        `older runs ${JSON.stringify(search)}`,
        () => client.runs.list({ ...search, to: new Date(Date.now() - 10 * DAY) }),
      ],
    ]),
  ];
}

async function slowestQuery(calls: Calls, where: string): Promise<Line> {
  const timings = [];
  for (const [name, call] of calls) {
    const times = [];
    for (let tries = 0; tries < TRIES; tries++) {
      const began = now();
      await call();
      times.push(now() - began);
    }
    timings.push({ name, first: times[0]!, median: times.toSorted((a, b) => a - b)[TRIES >> 1]! });
    progress(`${name}: ${times.map((ms) => figure(ms, 'ms')).join(', ')}`);
  }
  const slowest = timings.reduce((a, b) => (a.median > b.median ? a : b));
  const note = `${slowest.name}; the slowest first call took ${figure(Math.max(...timings.map(({ first }) => first)), 'ms')}`;
  const what = `Slowest of ${calls.length} console queries, median of ${TRIES} ${where}`;
  return { what, unit: 'ms', belfry: slowest.median, target: atMost(100, 'ms'), note };
}

/** Measures a burst while `meanwhile` is repeated. */
async function burst(installation: Installation, server: Server, settings: Settings, meanwhile: Calls): Promise<Lag> {
  const measured = new AbortController();
  const load = (async () => {
    for (let turn = 0; meanwhile.length > 0 && !measured.signal.aborted; turn++)
      await Promise.all([meanwhile[turn % meanwhile.length]![1](), sleep(PAUSE_MS)]);
  })();
  const workload = {
    tasks: 2500,
    period: 2000,
    offset: 0,
    warmUp: 4000,
    duration: durationOf(settings, 20),
    grace: 1900,
  };
  const scheduler = installation.scheduler((plan) => installation.startWorker([server.url], plan));
  const lag = await measureLag(scheduler, workload).finally(() => measured.abort());
  await installation.workers.pop()!.call('stop');
  await load;
  progress(describeLag(lag));
  return lag;
}

export async function* measureHistory(
  installation: Installation,
  server: Server,
  settings: Settings,
  where: string,
): AsyncIterable<Line> {
  const calls = consoleCalls(installation.client(server));
  yield await slowestQuery(calls, where);

  const alone = await burst(installation, server, settings, []);
  const beside = (what: string, { p99, faults }: Lag): Line => {
    const target = { text: `≤ 2 × the ${figure(alone.p99, 'ms')} without`, limit: 2 * alone.p99 };
    return {
      what: `Burst of 2,500 ${what}, p99 ${where}`,
      unit: 'ms',
      belfry: p99,
      target,
      faults: [...alone.faults, ...faults],
    };
  };
  yield beside('under console load', await burst(installation, server, settings, calls));

  // The seeded runs are evenly spaced, so the oldest one left tells how many have gone.
  const { database } = installation;
  const succeeded = "from belfry_runs where status = 'succeeded'";
  const oldest = async (offset = 0): Promise<number> =>
    Number((await query(database, `select slot ${succeeded} order by slot limit 1 offset ${offset}`))[0]!.slot);
  const first = await oldest();
  const gap = ((await oldest(10_000)) - first) / 10_000;
  await query(database, "insert into belfry_settings (name, value) values ('retention', '1h')");
  while ((await oldest()) === first) await sleep(200);
  const [began, from] = [now(), await oldest()];
  const lag = await burst(installation, server, settings, []);
  const rate = ((await oldest()) - from) / gap / ((now() - began) / 1000);
  yield beside('during retention', lag);
  const target = { text: '≥ 5,000', limit: 5000 };
  yield { what: `Retention meanwhile ${where}`, unit: 'runs/s', belfry: rate, higherIsBetter: true, target };
}

export async function* history(settings: Settings): AsyncIterable<Line> {
  for (const kind of belfryDatabases(settings)) {
    const runs = kind === 'postgres' ? 10_000_000 : 1_000_000;
    yield* await scoped(async () => {
      const installation = await Installation.create(kind, settings);
      const server = await installation.startServer();
      const client = installation.client(server);
      for (const [taskId, app] of SEEDED_TASKS) await client.tasks.put(taskId, { app, cron: '0 3 1 1 *' });
      progress(`Storing ${figure(runs, 'runs')}`);
      await seedHistory(installation.database, runs);
      const lines = [];
      const where = `(${figure(runs, 'runs')} stored, ${DATABASE_TITLES[kind]})`;
      for await (const line of measureHistory(installation, server, settings, where)) lines.push(line);
      return lines;
    });
  }
}
