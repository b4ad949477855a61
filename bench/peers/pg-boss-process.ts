import { PgBoss, type ConstructorOptions, type Job } from 'pg-boss';
import { now, sleepUntil } from '../harness/clock.js';
import { DELAY_MS, delayedRate } from '../harness/delayed.js';
import { Ledger, type Starts } from '../harness/ledger.js';
import { cronOf, indexes, offsetOf, RARE_CRON, taskId, type Plan } from '../harness/plan.js';
import { timeRegistration, type Registration } from '../harness/registration.js';
import { serve } from '../harness/remote.js';

const QUEUE = 'bench';
const WORK_OPTIONS = {
  batchSize: 500,
  localConcurrency: 2,
  burstWhenBatchFull: true,
  pollingIntervalSeconds: 0.5,
  notifyPollingIntervalSeconds: 0.5,
};

const ledger = new Ledger();
let registrar: PgBoss;

function create(connectionString: string, options: ConstructorOptions): PgBoss {
  const boss = new PgBoss({ connectionString, max: 10, openTelemetry: { enabled: false }, ...options });
  boss.on('error', (error) => console.error(`pg-boss: ${error.message}`));
  return boss;
}

/** pg-boss has no bulk call for schedules. */
function add(tasks: number[], cron: (task: number) => string): Promise<unknown> {
  return Promise.all(
    tasks.map((task) => registrar.schedule(QUEUE, cron(task), { task }, { key: taskId(task), precision: 'second' })),
  );
}

/** A job does not carry its slot, so it is credited to the task's latest one, which can only flatter pg-boss. */
function record(plan: Plan, task: number): void {
  const started = now();
  const offset = offsetOf(plan, task);
  ledger.record(task, Math.floor((started - offset) / plan.period) * plan.period + offset, started);
}

const methods = {
  async open(url: string): Promise<void> {
    registrar = create(url, { schedule: false, supervise: false });
    await registrar.start();
    await registrar.createQueue(QUEUE, { notify: true });
  },
  async register(plan: Plan): Promise<void> {
    await add(indexes(plan.tasks), (task) => cronOf(plan, task));
    await registrar.stop();
  },
  async work(url: string, plan: Plan): Promise<void> {
    const boss = create(url, { useListenNotify: true });
    // Its one-second timer keeps the phase of start(), so starting on the second is its best case.
    await sleepUntil(Math.ceil(now() / 1000) * 1000);
    await boss.start();
    await boss.work(QUEUE, WORK_OPTIONS, (jobs: Job<{ task: number }>[]) => {
      for (const job of jobs) record(plan, job.data.task);
      return Promise.resolve();
    });
  },
  delayedRate: (): Promise<number> =>
    delayedRate((orders) => {
      const startAfter = new Date(Date.now() + DELAY_MS);
      return registrar.insert(
        QUEUE,
        orders.map((order) => ({ data: { order }, startAfter })),
      );
    }),
  drain: (): Starts[] => ledger.drain(),
  timeRegistration: (count: number): Promise<Registration> =>
    timeRegistration(count, (tasks) => add(tasks, () => RARE_CRON)),
};

export type PgBossMethods = typeof methods;
serve(methods);
