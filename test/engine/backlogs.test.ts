// Runs that pile up behind a busy worker.
import { describe, expect, test } from 'vitest';
import { task } from '../../dist/index.js';
import { latch, runReaches, startTestServer, triggerUntil } from '../support/belfry';
import { databases, query } from '../support/databases';
import { waitFor } from '../support/wait';

const HOUR = 3_600_000;

async function count(database: string, where: string) {
  return Number((await query(database, `select count(*) as n from belfry_runs where ${where}`))[0].n);
}

test('runAll skips nothing of a backlog that is longer than a queue may grow', async () => {
  const { client, database, worker } = await startTestServer('sqlite');
  const slots = 1100;
  const first = Math.floor(Date.now() / 1000) * 1000 - (slots - 0.5) * HOUR;
  const schedule = { fixedRate: '1h', startAt: new Date(first) };
  await client.tasks.put('hourly', { app: 'shop', handler: 'note', ...schedule, misfire: 'runAll', overlap: 'queue' });
  await query(database, `update belfry_clocks set next_at = ${first}, wake_at = ${first}`);

  const hold = latch();
  await worker([task({ taskId: 'note' }, () => hold.opened), task({ taskId: 'last' }, () => {})]);
  await waitFor(async () => (await count(database, "status <> 'waiting'")) === slots);
  // Its result is written after whatever was decided about the backlog.
  await triggerUntil(client, 'last', 'succeeded');
  expect(await count(database, "status in ('assigned', 'running')")).toBe(slots);
});

test('runs with large params are taken a budget at a time, and small ones pass them', async () => {
  const { client, database, worker } = await startTestServer('sqlite');
  await client.tasks.put('large', { app: 'shop', handler: 'hold', overlap: 'allow', shards: 10 });
  const runIds: string[] = [];
  while (runIds.length < 350)
    runIds.push(...(await client.tasks.trigger('large', { params: 'x'.repeat(250_000) })).runIds);
  const hold = latch();
  await worker([task({ taskId: 'hold' }, () => hold.opened), task({ taskId: 'small' }, () => {})]);
  await triggerUntil(client, 'small', 'succeeded', { delay: 1 });
  // 64 MiB, and the pass that went over it.
  expect(await count(database, "status in ('assigned', 'running')")).toBeLessThanOrEqual(310);

  hold.open();
  await waitFor(async () => (await count(database, "task_id = 'large' and status = 'succeeded'")) === runIds.length);
});

test('slots that may overlap stay in the database once thousands wait for a worker’s concurrency', async () => {
  const { database, worker } = await startTestServer('sqlite');
  const hold = latch();
  const stuck = task({ taskId: 'stuck', fixedRate: '200ms', shards: 200, overlap: 'allow' }, () => hold.opened);
  await worker([stuck], { concurrency: 1 });
  const left = () => count(database, `status = 'waiting' and due_at < ${Date.now()}`);
  await waitFor(async () => (await left()) >= 1000, { interval: 200 });
  // What may wait in memory, one more batch from the database, and 3 s that were planned ahead.
  expect(await count(database, "status = 'assigned'")).toBeLessThanOrEqual(2500 + 2500 + 3200);
});

describe.each(databases)('on %s', (kind) => {
  test('a pause holds the delayed runs that are already waiting on a worker', async () => {
    const { client, worker } = await startTestServer(kind);
    const hold = latch();
    const ran: unknown[] = [];
    await worker([
      task({ taskId: 'job' }, async ({ params }) => {
        ran.push(params);
        await hold.opened;
      }),
    ]);
    await triggerUntil(client, 'job', 'running', { params: 'first' });
    const [id] = (await client.tasks.trigger('job', { params: 'delayed', delay: 1 })).runIds;
    await waitFor(async () => (await client.runs.get(id)).workerId);

    await client.tasks.pause('job');
    hold.open();
    await triggerUntil(client, 'job', 'succeeded', { params: 'by hand' });
    expect(ran).toEqual(['first', 'by hand']);

    await client.tasks.resume('job');
    expect(await runReaches(client, id, 'succeeded')).toMatchObject({ attempt: 1 });
    expect(ran).toEqual(['first', 'by hand', 'delayed']);
  });

  test('a task that is deleted and made again runs the slots that the delete had cancelled', async () => {
    const { client, database, worker } = await startTestServer(kind);
    await worker([task({ taskId: 'note' }, () => {})]);
    const at = Date.now() + 1800;
    const put = () => client.tasks.put('soon', { app: 'shop', handler: 'note', at: new Date(at) });
    await put();
    await waitFor(async () => (await count(database, "task_id = 'soon'")) > 0);
    await client.tasks.delete('soon');
    await put();
    // On a machine so slow that the slot has passed, it stays as it was.
    const expected = Date.now() < at ? ['succeeded'] : ['succeeded', 'cancelled'];
    const ended = "task_id = 'soon' and status in ('succeeded', 'cancelled')";
    await waitFor(async () => Date.now() > at && (await count(database, ended)) > 0);
    const { items } = await client.runs.list({ taskId: 'soon' });
    expect(items).toHaveLength(1);
    expect(expected).toContain(items[0].status);
  });
});
