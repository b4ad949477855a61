import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { analyze, startDatabase } from '../harness/databases.js';
import { ROOT } from '../harness/paths.js';
import { cronOf, indexes, RARE_CRON } from '../harness/plan.js';
import { launch } from '../harness/processes.js';
import { timeRegistration } from '../harness/registration.js';
import type { Peer } from './peer.js';

type Call = (...words: (string | number)[]) => Promise<number[]>;

export const QUARTZ_JARS = ['quartz2', 'postgresql', 'c3p0', 'slf4j-api', 'slf4j-simple'].map(
  (jar) => `/usr/share/java/${jar}.jar`,
);

function startNode(url: string, index: number): Call {
  const { host, pathname, username, password } = new URL(url);
  const properties = {
    'org.quartz.scheduler.instanceId': `node${index}`,
    'org.quartz.scheduler.skipUpdateCheck': true,
    'org.quartz.scheduler.batchTriggerAcquisitionMaxCount': 100,
    'org.quartz.threadPool.threadCount': 100,
    'org.quartz.jobStore.class': 'org.quartz.impl.jdbcjobstore.JobStoreTX',
    'org.quartz.jobStore.driverDelegateClass': 'org.quartz.impl.jdbcjobstore.PostgreSQLDelegate',
    'org.quartz.jobStore.dataSource': 'db',
    'org.quartz.jobStore.isClustered': true,
    'org.quartz.jobStore.acquireTriggersWithinLock': true,
    'org.quartz.dataSource.db.driver': 'org.postgresql.Driver',
    'org.quartz.dataSource.db.URL': `jdbc:postgresql://${host}${pathname}?user=${username}&password=${password}`,
    'org.quartz.dataSource.db.maxConnections': 20,
    'org.slf4j.simpleLogger.defaultLogLevel': 'warn',
    'com.mchange.v2.log.MLog': 'com.mchange.v2.log.FallbackMLog',
    'com.mchange.v2.log.FallbackMLog.DEFAULT_CUTOFF_LEVEL': 'WARNING',
  };
  const flags = Object.entries(properties).map(([name, value]) => `-D${name}=${value}`);
  const source = join(ROOT, 'bench/peers/QuartzNode.java');
  const java = launch('java', [...flags, '-Xmx512m', '-cp', QUARTZ_JARS.join(':'), source], {
    stdio: ['pipe', 'pipe', 2],
  });
  const replies = createInterface(java.stdout!)[Symbol.asyncIterator]();
  return async (...words) => {
    java.stdin!.write(`${words.join('\t')}\n`);
    const reply = await replies.next();
    if (reply.done) throw new Error(`Quartz ended during "${words[0]}"`);
    return JSON.parse(reply.value) as number[];
  };
}

export const quartz: Peer = {
  title: 'Quartz',
  async open(processes = 1) {
    const url = await startDatabase('postgres');
    const nodes = indexes(processes).map((index) => startNode(url, index));
    const first = nodes[0]!;
    await first('createTables');
    await Promise.all(nodes.map((call) => call('open')));
    // Quartz wants a question mark in one of the two day fields.
    const add = (tasks: number[], cron: (task: number) => string, startAt: number): Promise<unknown> =>
      first('add', startAt, tasks.map((task) => `${task}\t${cron(task).replace(/\*$/, '?')}`).join('\t'));
    return {
      msPerTask: 1.6,
      async schedule(plan, startAt) {
        await add(indexes(plan.tasks), (task) => cronOf(plan, task), startAt);
        await analyze(url);
        await Promise.all(nodes.map((call) => call('start')));
      },
      drain: () => Promise.all(nodes.map(async (call) => Float64Array.from(await call('drain')))),
      timeRegistration: (count) => timeRegistration(count, (tasks) => add(tasks, () => RARE_CRON, Date.now())),
    };
  },
};
