import { setTimeout as sleep } from 'node:timers/promises';
import { provide } from '../../scripts/system-packages.js';
import { startNacos } from '../../test/support/nacos.js';
import { App } from '../../test/support/nacos/app.js';
import { suites } from '../../test/support/system.js';
import { atMost, figure, type Line } from '../harness/report.js';
import { defer, scoped } from '../harness/scope.js';
import type { Settings } from '../harness/settings.js';
import { quantile } from '../harness/tally.js';

const BURSTS = 3;

export async function* nacos(settings: Settings): AsyncIterable<Line> {
  const { skipped, notes } = provide({ nacos: suites.nacos });
  if (skipped.length > 0) throw new Error(notes.join('\n'));
  yield* await scoped(async () => {
    const server = await startNacos('2.3.2');
    defer(() => server.remove());
    const { address } = server;
    const resumes = await Promise.all([
      resume(address, 'SIGTERM', 'an orderly stop', 2000),
      resume(address, 'SIGKILL', 'a kill', 6000),
    ]);
    return [...resumes, await burst(address, settings.tasks ?? 2500)];
  });
}

async function resume(address: string, signal: NodeJS.Signals, how: string, limit: number): Promise<Line> {
  const app = new App([{ taskId: 'tick', fixedRate: '1s' }]);
  defer(() => app.scratch.remove());
  const leader = await app.start('a', { address });
  const successor = await app.start('b', { address });
  // Just after a claim, when a kill forfeits the most.
  const url = `http://${address}/nacos/v1/cs/configs?group=DEFAULT_GROUP&dataId=belfry.${app.name}::shard-0`;
  const record = async (): Promise<string> => (await fetch(url)).text();
  for (const before = await record(); (await record()) === before;) await sleep(20);
  const endedAt = Date.now();
  leader.child.kill(signal);
  const { at } = await app.until(() => app.lines({ by: 'b' })[0]);
  successor.child.kill();
  const what = `Nacos mode: a one-second task resumes after ${how}`;
  return { what, unit: 'ms', belfry: at - endedAt, target: atMost(limit, 'ms'), faults: app.repeats() };
}

async function burst(address: string, copies: number): Promise<Line> {
  const app = new App([{ taskId: 'burst', cron: '*/10 * * * * *' }]);
  defer(() => app.scratch.remove());
  await app.start('a', { address }, { copies });
  // The first burst warms up. Reading the ledger takes CPU, so it waits until the last is over.
  const from = Math.ceil(Date.now() / 10_000) * 10_000 + 10_000;
  await sleep(from + (BURSTS - 1) * 10_000 + 2000 - Date.now());
  const lags = app
    .lines()
    .filter(({ slot }) => slot >= from)
    .map(({ at, slot }) => at - slot);
  const faults =
    lags.length === BURSTS * copies ? app.repeats() : [`${lags.length} of ${BURSTS * copies} runs started`];
  return {
    what: `Nacos mode: burst of ${figure(copies, 'tasks')}, p99 lag, including the claim`,
    unit: 'ms',
    belfry: quantile(lags, 0.99),
    faults,
    note: `p50 ${quantile(lags, 0.5)} ms; Nacos 2.3.2 on Derby`,
  };
}
