import { Installation, openBelfry } from '../belfry/installation.js';
import { measureLag, type Lag, type Scheduler, type Workload } from '../harness/lag.js';
import { forEachStart, type Starts } from '../harness/ledger.js';
import { describeLag, figure, fractionOf, progress, type Line } from '../harness/report.js';
import { scoped } from '../harness/scope.js';
import { belfryDatabases, DATABASE_TITLES, durationOf, sharedDatabases, type Settings } from '../harness/settings.js';
import { chosenPeers } from '../peers/index.js';
import type { Peer } from '../peers/peer.js';

/** The peers' p99 in the `burst` row, when it ran first. */
let burstPeers: Record<string, number> = {};

export function best(peers: Record<string, number>): number | undefined {
  const lowest = Math.min(...Object.values(peers));
  return Number.isFinite(lowest) ? lowest : undefined;
}

export async function measure(title: string, open: () => Promise<Scheduler>, workload: Workload): Promise<Lag> {
  const lag = await scoped(async () => measureLag(await open(), workload));
  progress(`${title}: ${describeLag(lag)}`);
  return lag;
}

async function measurePeers(peers: Peer[], workload: Workload, settings: Settings): Promise<Record<string, number>> {
  const p99s: Record<string, number> = {};
  for (const peer of peers) {
    p99s[peer.title] = (await measure(peer.title, () => peer.open(settings.peerProcesses), workload)).p99;
  }
  return p99s;
}

export function belfryFigures(lag: Lag): Pick<Line, 'unit' | 'belfry' | 'faults' | 'note'> {
  const note = `p50 ${figure(lag.p50, 'ms')}, max ${figure(lag.max, 'ms')}; warm-up p99 ${figure(lag.firstP99, 'ms')}`;
  return { unit: 'ms', belfry: lag.p99, faults: lag.faults, note };
}

async function* compare(
  what: string,
  workload: Workload,
  peers: Record<string, number>,
  divisor: number,
  settings: Settings,
): AsyncIterable<Line> {
  const baseline = best(peers);
  const target = fractionOf(baseline, divisor, 'the best peer');
  const databases = belfryDatabases(settings);
  if (databases.length === 0) yield { what: `${what}, p99`, unit: 'ms', peers };
  for (const kind of databases) {
    const lag = await measure('Belfry', () => openBelfry(kind, settings), workload);
    yield { what: `${what}, p99 (${DATABASE_TITLES[kind]})`, ...belfryFigures(lag), peers, baseline, target };
  }
}

export function burstWorkload(settings: Settings): Workload {
  const duration = durationOf(settings, 30);
  return { tasks: settings.tasks ?? 2500, period: 10_000, offset: 0, warmUp: 10_000, duration, grace: 9000 };
}

export async function* burst(settings: Settings): AsyncIterable<Line> {
  const workload = burstWorkload(settings);
  burstPeers = await measurePeers(chosenPeers(settings), workload, settings);
  yield* compare(`Burst of ${figure(workload.tasks, 'tasks')} every 10 s`, workload, burstPeers, 20, settings);
}

/** The peers' figures from the `burst` row, which are measured now if it did not run. */
export async function peersInBurst(settings: Settings): Promise<Record<string, number>> {
  if (best(burstPeers) === undefined)
    burstPeers = await measurePeers(chosenPeers(settings), burstWorkload(settings), settings);
  return burstPeers;
}

export async function* minute(settings: Settings): AsyncIterable<Line> {
  const duration = durationOf(settings, 60);
  const workload: Workload = {
    ...burstWorkload(settings),
    period: 60_000,
    offset: 'soonest',
    warmUp: 60_000,
    duration,
  };
  // Each scheduler costs over a minute here, so only the winner of the `burst` row goes on.
  const winner = best(burstPeers);
  const rivals = chosenPeers(settings).filter((peer) => winner === undefined || burstPeers[peer.title] === winner);
  const peers = await measurePeers(rivals, workload, settings);
  yield* compare(`Burst of ${figure(workload.tasks, 'tasks')} once a minute`, workload, peers, 20, settings);
}

export function spreadWorkload(settings: Settings): Workload {
  const duration = durationOf(settings, 10);
  return { tasks: settings.tasks ?? 420, period: 10_000, offset: 'spread', warmUp: 10_000, duration, grace: 5000 };
}

export async function* spread(settings: Settings): AsyncIterable<Line> {
  const workload = spreadWorkload(settings);
  const peers = await measurePeers(chosenPeers(settings), workload, settings);
  yield* compare(`Spread, ${figure(workload.tasks / 10, 'runs')} a second`, workload, peers, 5, settings);
}

export async function* cluster(settings: Settings): AsyncIterable<Line> {
  const workload = burstWorkload(settings);
  for (const kind of sharedDatabases(settings)) {
    const shares = [0, 0];
    async function open(): Promise<Scheduler> {
      const installation = await Installation.create(kind, settings);
      const servers = [await installation.startServer(), await installation.startServer()];
      const scheduler = installation.scheduler((plan) =>
        Promise.all(servers.map((server) => installation.startWorker([server.url], plan))),
      );
      async function drain(): Promise<Starts[]> {
        const ledgers = await Promise.all(installation.workers.map((worker) => worker.call('drain')));
        ledgers.forEach((pages, worker) => forEachStart(pages, () => shares[worker]!++));
        return ledgers.flat();
      }
      return { ...scheduler, drain };
    }
    const figures = belfryFigures(await measure('Belfry', open, workload));
    yield {
      what: `Burst of ${figure(workload.tasks, 'tasks')}, two servers and two workers, p99 (${DATABASE_TITLES[kind]})`,
      ...figures,
      baseline: best(burstPeers),
      target: fractionOf(best(burstPeers), 20, 'the best peer'),
      note: `${figures.note}; the workers ran ${shares.map((runs) => figure(runs, 'runs')).join(' and ')}`,
    };
  }
}
