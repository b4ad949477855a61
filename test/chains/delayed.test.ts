import { describe, expect, test } from 'vitest';
import { task } from '../../dist/index.js';
import { runReaches, startTestServer, triggerUntil } from '../support/belfry';
import { databases, query } from '../support/databases';
import { waitFor } from '../support/wait';
import { DAY } from './support';

describe.each(databases)('on %s', (kind) => {
  test('a batch waits in the database, and runs once and never early on whichever worker is there by then', async () => {
    const first = await startTestServer(kind);
    const ledger: { order: unknown; early: boolean }[] = [];
    const close = task({ taskId: 'close' }, ({ params, scheduledAt }) => {
      ledger.push({ order: params, early: Date.now() < scheduledAt.getTime() });
    });
    await (await first.worker([close])).stop();
    const orders = Array.from({ length: 3000 }, (_, order) => order);
    const triggers = orders.map((order) => ({ key: `order-${order}`, delay: 1500 + (order % 7), params: order }));
    const { items } = await first.client.tasks.triggerBatch('close', triggers);
    await first.stop();

    const { client, worker } = await startTestServer(kind, { database: first.database });
    await worker([close]);
    await waitFor(() => ledger.length >= orders.length);
    expect(await client.tasks.triggerBatch('close', triggers)).toEqual({ items });
    expect((await runReaches(client, items[2999].runIds[0], 'succeeded')).params).toBe(2999);
    expect(ledger.toSorted((a, b) => Number(a.order) - Number(b.order))).toEqual(
      orders.map((order) => ({ order, early: false })),
    );
  });

  test('a key gives the same runs in one batch, in racing batches and in a single trigger', async () => {
    const { client } = await startTestServer(kind);
    await client.tasks.put('close', { app: 'shop', shards: 2 });
    const batch = (keys: string) =>
      client.tasks.triggerBatch(
        'close',
        keys.split('').map((key) => ({ key, delay: '1h' })),
      );
    const [one, two] = await Promise.all([batch('abca'), batch('dcb')]);
    expect(one.items[0].runIds).toHaveLength(2);
    expect([one.items[3], two.items[2], two.items[1]]).toEqual(one.items.slice(0, 3));
    expect(await client.tasks.trigger('close', { key: 'd' })).toEqual(two.items[0]);
    expect((await client.runs.list({ taskId: 'close' })).items).toHaveLength(8);
  });

  test('when the database fails a late part of a batch, no run or key of it stays', async () => {
    const { client, database } = await startTestServer(kind, { logLevel: 'silent' });
    await client.tasks.put('close', { app: 'shop' });
    await query(database, 'create unique index one_run_a_slot on belfry_runs (slot)');
    const at = Date.now() + DAY;
    const triggers = Array.from({ length: 1500 }, (_, order) => ({ key: `${order}`, at: new Date(at + order) }));
    // A first try fails on the duplicate, and the second leaves it out. The last step then fails for good.
    await query(database, 'alter table belfry_audit rename to belfry_audit_away');
    const batch = client.tasks.triggerBatch('close', [...triggers.slice(0, 900), { at: new Date(at) }, ...triggers]);
    await expect(batch).rejects.toMatchObject({ status: 503 });
    expect(await query(database, 'select slot from belfry_runs union all select slot from belfry_keys')).toEqual([]);
  });

  test('cancel by key stops that key’s runs alone, and leaves one that has ended as it is', async () => {
    const { client, worker } = await startTestServer(kind);
    await worker([task({ taskId: 'close' }, () => {})]);
    const { items } = await client.tasks.triggerBatch('close', [
      { key: 'paid', delay: '1h' },
      { key: 'unpaid', delay: '1h' },
    ]);
    const cancelled = { runs: [{ id: items[0].runIds[0], status: 'cancelled' }] };
    expect(await client.tasks.cancelByKey('close', 'paid')).toMatchObject(cancelled);
    expect(await client.tasks.cancelByKey('close', 'paid')).toMatchObject(cancelled);
    expect((await client.runs.get(items[1].runIds[0])).status).toBe('pending');
    await triggerUntil(client, 'close', 'succeeded', { key: 'done' });
    expect((await client.tasks.cancelByKey('close', 'done')).runs[0].status).toBe('succeeded');
    await expect(client.tasks.cancelByKey('close', 'other')).rejects.toMatchObject({ status: 404 });
  });
});

test('a bad batch makes no run, and names the item or the limit', async () => {
  const { client } = await startTestServer('sqlite');
  await client.tasks.put('close', { app: 'shop', shards: 1000 });
  const batch = (triggers: object[]) => client.tasks.triggerBatch('close', triggers);
  await expect(batch([{ key: 'a' }, { delay: 'soon' }])).rejects.toThrow('items[1].delay');
  await expect(batch([{}, { params: new Map() }])).rejects.toThrow('items[1].params');
  await expect(batch(Array.from({ length: 10_001 }, () => ({})))).rejects.toThrow('up to 10000 triggers');
  await expect(batch(Array.from({ length: 51 }, () => ({})))).rejects.toThrow('limit of 50000 runs');
  expect(await batch([])).toEqual({ items: [] });
  expect((await client.runs.list()).items).toEqual([]);
});
