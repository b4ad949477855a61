import { Queue, Worker, type Job } from 'bullmq';
import { DELAY_MS, delayedRate } from '../harness/delayed.js';
import { Ledger, type Starts } from '../harness/ledger.js';
import { cronOf, indexes, RARE_CRON, taskId, type Plan } from '../harness/plan.js';
import { timeRegistration, type Registration } from '../harness/registration.js';
import { serve } from '../harness/remote.js';

const QUEUE = 'bench';
const CONCURRENCY = 100;

const ledger = new Ledger();
let connection: { host: string; port: number };
let queue: Queue;

/** BullMQ has no bulk call for schedules; concurrent calls share one pipelined connection. */
function add(tasks: number[], cron: (task: number) => string, startDate: number): Promise<unknown> {
  const template = (task: number): object => ({ data: { task }, opts: { removeOnComplete: true } });
  return Promise.all(
    tasks.map((task) => queue.upsertJobScheduler(taskId(task), { pattern: cron(task), startDate }, template(task))),
  );
}

function handle(job: Job<{ task: number }>): Promise<void> {
  ledger.record(job.data.task, job.opts.prevMillis!);
  return Promise.resolve();
}

const methods = {
  async open(port: number): Promise<void> {
    connection = { host: '127.0.0.1', port };
    queue = new Queue(QUEUE, { connection });
    await queue.waitUntilReady();
  },
  async register(plan: Plan, startAt: number): Promise<void> {
    await add(indexes(plan.tasks), (task) => cronOf(plan, task), startAt);
  },
  async work(): Promise<void> {
    const worker = new Worker(QUEUE, handle, { connection, concurrency: CONCURRENCY });
    worker.on('error', (error) => console.error(`BullMQ: ${error.message}`));
    await worker.waitUntilReady();
  },
  delayedRate: (): Promise<number> =>
    delayedRate((orders) =>
      queue.addBulk(orders.map((order) => ({ name: QUEUE, data: { order }, opts: { delay: DELAY_MS } }))),
    ),
  drain: (): Starts[] => ledger.drain(),
  timeRegistration: (count: number): Promise<Registration> =>
    timeRegistration(count, (tasks) => add(tasks, () => RARE_CRON, Date.now())),
};

export type BullmqMethods = typeof methods;
serve(methods);
