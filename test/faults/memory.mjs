// `node --expose-gc memory.mjs DATABASE`: a server and a worker at work. Prints what they hold before and after.
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient, startWorker, task } from '../../dist/index.js';
import { startServer } from '../../dist/server/index.js';

const SHARDS = 500;
const CYCLES = 10_000;
const token = 'a-token-for-the-memory-test';
const server = await startServer({ database: process.argv[2], port: 0, adminToken: token, logLevel: 'error' });
const client = createClient({ server: server.url, token });
const deletedAt = new Float64Array(2 * CYCLES).fill(Infinity);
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

/** Each task is due at once, so that it is deleted with slots planned. */
async function createAndDelete(count) {
  const goal = cycles + count;
  const repeat = async () => {
    while (cycles < goal) {
      const cycle = cycles++;
      await patiently(() =>
        client.tasks.put(`brief${cycle}`, { app: 'memory', handler: 'probe', fixedRate: '2s', params: cycle }),
      );
      await patiently(() => client.tasks.delete(`brief${cycle}`));
      deletedAt[cycle] = Date.now();
    }
  };
  await Promise.all(Array.from({ length: 10 }, repeat));
}

async function held() {
  const left = async (status) => (await client.runs.list({ status, limit: 1 })).items.length;
  while ((await left('pending')) + (await left('running')) > 0) await sleep(100);
  // Whatever was planned for the deleted tasks would have fired by now.
  await sleep(3500);
  globalThis.gc();
  const listeners = (emitter) => emitter.eventNames().reduce((sum, name) => sum + emitter.listenerCount(name), 0);
  return {
    heap: process.memoryUsage().heapUsed,
    timers: process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length,
    listeners: listeners(process) + listeners(worker),
  };
}

await complete(10_000);
await createAndDelete(1000);
const warm = await held();
await complete(100_000);
const afterRuns = await held();
await createAndDelete(CYCLES);
const afterCycles = await held();
await worker.stop();
await server.stop();
console.log(JSON.stringify({ warm, afterRuns, afterCycles, firedAfterDelete }));
