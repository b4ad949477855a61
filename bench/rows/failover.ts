import { freeUrl, Installation } from '../belfry/installation.js';
import { now, sleepUntil } from '../harness/clock.js';
import { measureLag, type Lag } from '../harness/lag.js';
import type { Window } from '../harness/plan.js';
import { atMost, figure, type Line } from '../harness/report.js';
import { defer, scoped } from '../harness/scope.js';
import { DATABASE_TITLES, durationOf, sharedDatabases, type DatabaseKind, type Settings } from '../harness/settings.js';

const FAILURES = [
  { verb: 'killed', signal: 'SIGKILL', seconds: 6, limitMs: 500 },
  { verb: 'frozen', signal: 'SIGSTOP', seconds: 10, limitMs: 5000 },
] as const;

/** The signal comes just before a slot, whose runs then wait out the whole failover. */
const LEAD_MS = 20;

async function measure(
  kind: DatabaseKind,
  { signal, seconds }: (typeof FAILURES)[number],
  tasks: number,
  settings: Settings,
): Promise<Lag> {
  const installation = await Installation.create(kind, settings);
  const victim = await installation.startServer();
  const scheduler = installation.scheduler(async (plan) => {
    // The second server starts after the worker has connected, which leaves no doubt about whose worker it is.
    const spare = await freeUrl();
    await installation.startWorker([victim.url, spare], plan);
    await installation.startServer(spare);
  });
  async function meanwhile({ from }: Window): Promise<void> {
    const slot = from + 1000;
    await sleepUntil(slot - LEAD_MS);
    victim.process.kill(signal);
    defer(() => victim.process.kill('SIGKILL'));
    if (now() >= slot) throw new Error('The machine is too busy: the signal came after the slot that it was aimed at');
  }
  const duration = durationOf(settings, seconds);
  return measureLag(scheduler, { tasks, period: 1000, offset: 0, warmUp: 3000, duration, grace: 10_000, meanwhile });
}

export async function* failover(settings: Settings): AsyncIterable<Line> {
  const tasks = settings.tasks ?? 1000;
  for (const kind of sharedDatabases(settings)) {
    for (const failure of FAILURES) {
      const { max, faults } = await scoped(() => measure(kind, failure, tasks, settings));
      yield {
        what: `The worker's server ${failure.verb}, second server up, worst lag (${DATABASE_TITLES[kind]})`,
        unit: 'ms',
        belfry: max,
        target: atMost(failure.limitMs, 'ms'),
        faults,
        note: `${figure(tasks, 'tasks')} firing every second`,
      };
    }
  }
}
