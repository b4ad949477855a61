// What the tests of single faults share. Each ends with the checker's verdict on all that happened in it.
import { expect, type TestContext, vi } from 'vitest';
import type { Client, RunDetail } from '../../dist/index.js';
import { serverDatabases } from '../support/databases';
import { waitFor } from '../support/wait';
import type { Change, Evidence, TaskSpec } from './checker/evidence';
import { Cluster, type ClusterOptions, PATIENCE, readiness, type ServerHost } from './cluster';
import { trueTime } from './ledger';
import { verdict } from './verdict';

/** For what does not depend on the database, as long as several servers can share it. */
export const oneServerDatabase = serverDatabases.slice(0, 1);

/** These tests mostly wait, so several of a file go at once. */
export function waitTogether(): void {
  vi.setConfig({ testTimeout: 480_000, maxConcurrency: 7 });
}

/** Whatever the load on the machine, each of its slots runs. */
export const EVERY_SLOT = { overlap: 'queue', misfire: 'runAll' } as const;

export function tasksLike(count: number, options: Omit<TaskSpec, 'taskId'>): TaskSpec[] {
  return Array.from({ length: count }, (_, index) => ({ taskId: `task${index}`, ...options }));
}

export async function openCluster({ onTestFinished }: TestContext, options: ClusterOptions): Promise<Cluster> {
  const cluster = new Cluster(options);
  onTestFinished(() => cluster.remove());
  await cluster.openDatabase();
  return cluster;
}

/** Starts two servers and a worker that is on the first, and may move to the second. */
export async function workerOnFirstServer(cluster: Cluster) {
  const [first, second] = [await cluster.addServer(), await cluster.addServer()];
  await Promise.all([cluster.serving(first), cluster.serving(second)]);
  const worker = await cluster.addWorker();
  worker.links[1].silence();
  await cluster.connected(worker);
  worker.links[1].heal();
  return { first, second, worker };
}

/** Resolves once every task has started this many slots from now on. */
export async function keepsFiring(cluster: Cluster, slots = 2): Promise<void> {
  const now = trueTime();
  const fired = () => {
    const since = cluster.ledger().starts.filter(({ slot }) => slot > now);
    return cluster.options.tasks.every(({ taskId }) => since.filter((one) => one.taskId === taskId).length >= slots);
  };
  await waitFor(fired, { ...PATIENCE, interval: 250, message: 'every task to fire' });
}

export const updateOf = (table: string): RegExp => new RegExp(`(update|straight_join) .belfry_${table}`);

/** For `dropNextReplyTo`: the commit of a transaction that had this statement. */
export function commitAfter(statement: RegExp): (request: string, connection: object) => boolean {
  const seen = new Set<object>();
  return (request, connection) => {
    if (request.includes('rollback')) seen.delete(connection);
    if (statement.test(request)) seen.add(connection);
    return seen.has(connection) && /\bcommit\b/.test(request);
  };
}

/** Repeats a request that is safe to repeat: a server that is starved of processor time may answer 503. */
export const patiently = <Reply>(request: () => Promise<Reply>): Promise<Reply> => waitFor(request, PATIENCE);

export async function triggerOnce(client: Client, taskId: string): Promise<string[]> {
  return (await patiently(() => client.tasks.trigger(taskId, { key: 'once' }))).runIds;
}

export async function answersReadyz(server: ServerHost, status: number): Promise<void> {
  await waitFor(async () => (await readiness(server)) === status, { ...PATIENCE, message: `/readyz ${status}` });
}

/** The run as it is first seen to have ended. */
export function ending(client: Client, runId: string, timeout = PATIENCE.timeout): Promise<RunDetail> {
  const ended = async () => {
    const run = await client.runs.get(runId);
    return run.status !== 'pending' && run.status !== 'running' && run;
  };
  return waitFor(ended, { timeout, interval: 250 });
}

export async function promisesKept(cluster: Cluster, since: number, changes?: Change[]): Promise<Evidence> {
  const { breaches, evidence } = await verdict(cluster, { since, changes });
  expect(breaches).toEqual({});
  return evidence;
}

/** Also expects that every run due so far succeeded at its first attempt. */
export async function allRanOnce(cluster: Cluster, since: number): Promise<Evidence> {
  const evidence = await promisesKept(cluster, since);
  const due = evidence.runs.filter(({ slot }) => slot <= evidence.window.to);
  expect(due.length).toBeGreaterThan(0);
  expect(due.filter(({ status, attempt }) => status !== 'succeeded' || attempt !== 1)).toEqual([]);
  return evidence;
}
