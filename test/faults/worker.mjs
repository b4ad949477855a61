// An app whose handlers write a ledger: `node worker.mjs SETTINGS.json`. Plain JavaScript, as it is restarted often.
// Each line is one write to the file, made before anything else happens, so SIGKILL loses none.
import { existsSync, openSync, readFileSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const require = createRequire(import.meta.url);
const { dist, folder, name, tasks, database, options } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const { startWorker, task } = require(join(dist, 'index.js'));

const ledger = openSync(join(folder, `${name}.${process.pid}.ledger`), 'a');
const write = (kind, ...facts) =>
  writeSync(ledger, `${JSON.stringify([kind, Number(process.hrtime.bigint() / 1000n) / 1000, ...facts])}\n`);

async function work({ ms = 0, spread = 0, blockMs, held, stubborn }, signal) {
  if (blockMs) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blockMs);
  while (held && !existsSync(join(folder, 'released'))) await sleep(50);
  await sleep(ms + Math.random() * spread, undefined, stubborn ? {} : { signal });
}

function handlerFor(behaviour = {}) {
  const { ms, spread, blockMs, held, failRate = 0, failAttempts = 0 } = behaviour;
  return async (run) => {
    const { runId, attempt, taskId, scheduledAt, shard, params, inputs } = run;
    write('start', runId, attempt, taskId, scheduledAt.getTime(), shard.index, params, inputs);
    try {
      if (ms || spread || blockMs || held) await work(behaviour, run.signal);
      if (attempt <= failAttempts || Math.random() < failRate) throw new Error('planned failure');
    } catch (error) {
      write('end', runId, attempt, 'threw');
      throw error;
    }
    write('end', runId, attempt, 'returned');
    return `${runId}/${attempt}`;
  };
}

const print = (message) => console.log(new Date().toISOString(), message);
const worker = await startWorker({
  app: 'faults',
  tasks: tasks.map(({ behaviour, ...definition }) => task(definition, handlerFor(behaviour))),
  logger: {
    debug: print,
    info: print,
    warn: print,
    error: (message) => message.startsWith('Task "') || print(message),
  },
  ...(database && { coordinator: require(join(dist, 'server/index.js')).embedded({ database, timeZone: 'UTC' }) }),
  ...options,
});
write('worker', worker.id);
worker.on('status', (status) => write('status', status));
