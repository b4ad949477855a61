import { openBelfry } from '../belfry/installation.js';
import { measureLag, type Lag, type Scheduler } from '../harness/lag.js';
import { describeLag, figure, progress, type Line } from '../harness/report.js';
import { scoped } from '../harness/scope.js';
import { belfryDatabases, DATABASE_KINDS, DATABASE_TITLES, durationOf, type Settings } from '../harness/settings.js';
import { bullmq } from '../peers/bullmq.js';

interface Trial {
  tasks: number;
  lag: Lag;
  held: boolean;
}

const UNIT = 'a second';
const BULLMQ_LIMIT_MS = 1000;
const BELFRY_LIMIT_MS = 120;
const MULTIPLES = { postgres: 4, mariadb: 3, sqlite: 3 };
/** Where BullMQ's search starts, and what stands in for its rate in choosing Belfry's load when it is left out. */
const FIRST_GUESS = 5000;
/** A search ends when a rate that failed is within this factor of one that held. */
const PRECISION = 1.06;
const MOST_TRIALS = 8;

async function fire(title: string, open: () => Promise<Scheduler>, tasks: number, duration: number): Promise<Lag> {
  const workload = { tasks, period: 1000, offset: 0, warmUp: 4000, duration, grace: 2000 };
  const lag = await scoped(async () => measureLag(await open(), workload));
  progress(`${title} at ${figure(tasks, UNIT)}: ${describeLag(lag)}`);
  return lag;
}

/** Lag grows about in step with the load until the scheduler saturates, so a trial predicts where the limit is. */
function nextGuess(held: Trial | undefined, failed: Trial | undefined, limitMs: number): number {
  if (held && failed) return Math.sqrt(held.tasks * failed.tasks);
  if (held) return held.tasks * Math.min(2, Math.max(PRECISION - 0.01, limitMs / held.lag.p99));
  const { tasks, lag } = failed!;
  return tasks * (Number.isFinite(lag.p99) ? Math.max(0.5, Math.min(0.95, limitMs / lag.p99)) : 0.85);
}

/** The highest trial that held or, when none did, the lowest that failed. */
async function search(first: number, limitMs: number, attempt: (tasks: number) => Promise<Trial>): Promise<Trial> {
  let held: Trial | undefined;
  let failed: Trial | undefined;
  let tasks = first;
  for (let trials = 0; trials < MOST_TRIALS; trials++) {
    const trial = await attempt(tasks);
    if (trial.held) held = trial;
    else failed = trial;
    if (held && failed && failed.tasks <= held.tasks * PRECISION) break;
    tasks = Math.round(nextGuess(held, failed, limitMs) / 10) * 10;
  }
  return (held ?? failed)!;
}

async function findBullmqRate(settings: Settings): Promise<Trial> {
  const found = await search(FIRST_GUESS, BULLMQ_LIMIT_MS, async (tasks) => {
    const lag = await fire(bullmq.title, () => bullmq.open(settings.peerProcesses), tasks, 12_000);
    return { tasks, lag, held: lag.p99 <= BULLMQ_LIMIT_MS };
  });
  if (!found.held) throw new Error(`BullMQ held no rate down to ${figure(found.tasks, UNIT)}`);
  return found;
}

export async function* rate(settings: Settings): AsyncIterable<Line> {
  const rival = settings.only.includes('bullmq') ? await findBullmqRate(settings) : undefined;
  const baseline = rival?.tasks;
  if (rival) {
    const what = 'Tasks firing every second for 12 s at p99 ≤ 1 s';
    yield { what, unit: UNIT, peers: { [bullmq.title]: rival.tasks }, note: describeLag(rival.lag) };
  }
  const duration = durationOf(settings, 60);
  for (const kind of belfryDatabases(settings, DATABASE_KINDS)) {
    async function attempt(tasks: number): Promise<Trial> {
      const lag = await fire(`Belfry on ${DATABASE_TITLES[kind]}`, () => openBelfry(kind, settings), tasks, duration);
      return { tasks, lag, held: lag.p99 <= BELFRY_LIMIT_MS && lag.faults.length === 0 };
    }
    const multiple = MULTIPLES[kind];
    const first = settings.tasks ?? multiple * (baseline ?? FIRST_GUESS);
    const { tasks, lag, held } = await (settings.search ? search(first, BELFRY_LIMIT_MS, attempt) : attempt(first));
    yield {
      what: `Tasks firing every second for ${duration / 1000} s at p99 ≤ ${BELFRY_LIMIT_MS} ms (${DATABASE_TITLES[kind]})`,
      unit: UNIT,
      higherIsBetter: true,
      // A rate that was only tried is not a figure.
      belfry: held ? tasks : undefined,
      shortfall: held ? undefined : `not held at ${figure(tasks, UNIT)}`,
      baseline,
      target: { text: `≥ ${multiple} times BullMQ`, limit: baseline && multiple * baseline },
      faults: lag.faults,
      note: `${describeLag({ ...lag, faults: [] })} at ${figure(tasks, UNIT)}${settings.search ? '' : ', the only rate tried'}`,
    };
  }
}
