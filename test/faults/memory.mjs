// `node --expose-gc memory.mjs DATABASE`: a server and a worker at work. Prints what they hold before and after.
import { setTimeout as sleep } from 'node:timers/promises';
import { getHeapCodeStatistics } from 'node:v8';
import { Engine } from '../../dist/engine/engine.js';
import { createClient, startWorker, task } from '../../dist/index.js';
import { startServer } from '../../dist/server/index.js';

const SHARDS = 500;
const TASKS_PER_DOCUMENT = 400;
const token = 'a-token-for-the-memory-test';
const startEngine = Engine.start;
let engine;
Engine.start = async (...given) => (engine = await startEngine(...given));
const server = await startServer({ database: process.argv[2], port: 0, adminToken: token, logLevel: 'error' });
const client = createClient({ server: server.url, token });
const deletedAt = new Float64Array(20_000).fill(Infinity);
let [runs, cycles, firedAfterDelete] = [0, 0, 0];
const tasks = [
  task({ taskId: 'wide', shards: SHARDS }, () => ++runs),
  task({ taskId: 'probe' }, ({ params, scheduledAt }) => void (firedAfterDelete += scheduledAt > deletedAt[params])),
];
const worker = await startWorker({ app: 'memory', server: server.url, token, tasks });
await worker.ready;

/** A server that is starved of processor time may answer 503, whether or not it has made the change. */
async function patiently(request) {
  for (let repeated = false; ; repeated = true) {
    try {
      return await request();
    } catch (error) {
      if (repeated && error.status === 404) return;
      if (error.status !== 503) throw error;
      await sleep(100);
    }
  }
}

async function complete(count) {
  for (const goal = runs + count; runs < goal;) {
    const next = runs + SHARDS;
    await patiently(() => client.tasks.trigger('wide'));
    while (runs < next) await sleep(5);
  }
}

/** Due at once, so that it is deleted with slots planned. */
const brief = (cycle) => ({ app: 'memory', handler: 'probe', fixedRate: '2s', params: cycle });

async function cycleSingly(count) {
  const goal = cycles + count;
  const repeat = async () => {
    while (cycles < goal) {
      const cycle = cycles++;
      await patiently(() => client.tasks.put(`brief${cycle}`, brief(cycle)));
      await patiently(() => client.tasks.delete(`brief${cycle}`));
      deletedAt[cycle] = Date.now();
    }
  };
  await Promise.all(Array.from({ length: 10 }, repeat));
}

/** A document's tasks share their statements and their commit, which makes a cycle far cheaper. */
async function cycleByDocument(count) {
  const apply = (tasks) => patiently(() => client.documents.apply({ apps: ['memory'], tasks }, { prune: true }));
  for (const goal = cycles + count; cycles < goal;) {
    const some = Array.from({ length: TASKS_PER_DOCUMENT }, () => cycles++);
    await apply(some.map((cycle) => ({ taskId: `brief${cycle}`, ...brief(cycle) })));
    await apply([]);
    deletedAt.fill(Date.now(), some[0], cycles);
  }
}

/** Compiled tasks and gates are forgotten after two periods without use, which would take minutes to wait out. */
async function skipPeriod() {
  const { catalog, gatekeeper } = engine;
  catalog.bornAt = gatekeeper.prunedAt = -Infinity;
  while (Math.min(catalog.bornAt, gatekeeper.prunedAt) < 0) await sleep(20);
}

async function held() {
  const left = async (status) => (await client.runs.list({ status, limit: 1 })).items.length;
  while ((await left('pending')) + (await left('running')) > 0) await sleep(100);
  // Whatever was planned for the deleted tasks would have fired by now.
  await Promise.all([sleep(3500), skipPeriod().then(skipPeriod)]);
  globalThis.gc();
  const listeners = (emitter) => emitter.eventNames().reduce((sum, name) => sum + emitter.listenerCount(name), 0);
  return {
    // Less the optimiser's output, which goes on growing for a while and is no leak.
    heap: process.memoryUsage().heapUsed - getHeapCodeStatistics().code_and_metadata_size,
    timers: process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length,
    listeners: listeners(process) + listeners(worker),
  };
}

await complete(10_000);
await cycleSingly(500);
await cycleByDocument(800);
const warm = await held();
await complete(100_000);
const afterRuns = await held();
await cycleSingly(2000);
await cycleByDocument(8000);
const afterCycles = await held();
const withdrawn = (await client.runs.list({ status: 'cancelled', limit: 100 })).items.length;
const left = (await client.tasks.list()).items.map(({ taskId }) => taskId);
await worker.stop();
await server.stop();
console.log(JSON.stringify({ warm, afterRuns, afterCycles, withdrawn, left, firedAfterDelete }));
