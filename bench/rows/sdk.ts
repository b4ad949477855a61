import type { LoadMethods } from '../belfry/load-process.js';
import { loadSdk } from '../belfry/sdk.js';
import { now } from '../harness/clock.js';
import { indexes } from '../harness/plan.js';
import { startRemote } from '../harness/remote.js';
import { atMost, figure, type Line } from '../harness/report.js';
import { scoped } from '../harness/scope.js';
import type { Settings } from '../harness/settings.js';
import { quantile } from '../harness/tally.js';

const REPEATS = 9;
const EXPRESSIONS = ['*/10 * * * * *', '0 */5 * * * *', '0 30 2 * * *', '0 0 9-17 * * MON-FRI'];
const TIME_ZONE = 'America/New_York';
const FIRE_TIMES = 1000;
const CALLS = 20;

export async function* load(settings: Settings): AsyncIterable<Line> {
  if (!settings.only.includes('belfry')) return;
  const times: number[] = [];
  const sizes: number[] = [];
  while (times.length < REPEATS) {
    const file = require.resolve('../belfry/load-process.js');
    const { ms, mb } = await scoped(() => startRemote<LoadMethods>(file).call('load'));
    times.push(ms);
    sizes.push(mb);
  }
  yield { what: 'Loading the SDK, time', unit: 'ms', belfry: quantile(times, 0.5), target: atMost(50, 'ms') };
  yield { what: 'Loading the SDK, added memory', unit: 'MB', belfry: quantile(sizes, 0.5), target: atMost(25, 'MB') };
}

function microsecondsPerFireTime(cron: string): number {
  const { nextFireTimes } = loadSdk();
  const samples = indexes(REPEATS).map(() => {
    let found = 0;
    const began = now();
    for (let call = 0; call < CALLS; call++) {
      found += nextFireTimes(cron, { timeZone: TIME_ZONE, count: FIRE_TIMES }).length;
    }
    return (1000 * (now() - began)) / found;
  });
  return quantile(samples, 0.5);
}

export function* cron(settings: Settings): Iterable<Line> {
  if (!settings.only.includes('belfry')) return;
  const times = EXPRESSIONS.map(microsecondsPerFireTime);
  yield {
    what: 'Next fire time in a named zone, slowest expression',
    unit: 'µs',
    belfry: Math.max(...times),
    target: atMost(2, 'µs'),
    note: EXPRESSIONS.map((expression, index) => `\`${expression}\` ${figure(times[index]!, 'µs')}`).join(', '),
  };
}
