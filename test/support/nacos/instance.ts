// One instance of an app in Nacos mode, as a process of its own. Its handlers write the ledger.
import { appendFileSync } from 'node:fs';
import { startWorker, task } from '../../../dist/index.js';
import { nacos } from '../../../dist/nacos/index.js';

const { name, app, ledger, options, tasks, clockAhead = 0 } = JSON.parse(process.argv[2]);
const trueNow = Date.now;
Date.now = () => trueNow() + clockAhead;

function record({ taskId, shard, scheduledAt, attempt }) {
  const line = { by: name, taskId, shard: shard.index, attempt, slot: scheduledAt.getTime(), at: trueNow() };
  appendFileSync(ledger, `${JSON.stringify(line)}\n`);
}

void startWorker({ app, coordinator: nacos(options), tasks: tasks.map((each) => task(each, record)) }).then(
  async (worker) => {
    worker.on('leader', (isLeader) => process.send!({ isLeader }));
    await worker.ready;
    process.send!({ ready: true });
    process.channel!.unref();
  },
);
