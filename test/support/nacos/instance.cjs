// One instance of an app in Nacos mode, as a process of its own. Its handlers write the ledger.
// Plain JavaScript, because the benchmark measures it and a loader would be measured too.
const { appendFileSync } = require('node:fs');
const { startWorker, task } = require('../../../dist/index.js');
const { nacos } = require('../../../dist/nacos/index.js');

const { name, app, ledger, options, tasks, copies, clockAhead = 0 } = JSON.parse(process.argv[2]);
const trueNow = Date.now;
Date.now = () => trueNow() + clockAhead;

const starts = [];

function write() {
  const lines = starts.splice(0).map(([{ taskId, shard, scheduledAt, attempt }, at]) => {
    return `${JSON.stringify({ by: name, taskId, shard: shard.index, attempt, slot: scheduledAt.getTime(), at })}\n`;
  });
  appendFileSync(ledger, lines.join(''));
}

/** Writes at once, so that a kill hides no start; but in a burst not until all have started. */
function record(run) {
  starts.push([run, trueNow()]);
  if (!copies) write();
  else if (starts.length === 1) setImmediate(write);
}

const all = copies ? Array.from({ length: copies }, (_, n) => ({ ...tasks[0], taskId: `t${n}` })) : tasks;
void startWorker({ app, coordinator: nacos(options), tasks: all.map((each) => task(each, record)) }).then(
  async (worker) => {
    worker.on('leader', (isLeader) => process.send({ isLeader, hasLed: true }));
    await worker.ready;
    process.send({ ready: true });
    process.channel.unref();
  },
);
