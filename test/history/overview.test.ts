import { describe, expect, test } from 'vitest';
import { createClient, task } from '../../dist/index.js';
import { startTestServer, triggerUntil } from '../support/belfry';
import { databases } from '../support/databases';
import { waitFor } from '../support/wait';

describe.each(databases)('on %s', (kind) => {
  test("the overview and the task filters show what needs attention, in the caller's apps only", async () => {
    const { client, worker, url } = await startTestServer(kind);
    const tasks = [
      task({ taskId: 'fine' }, () => {}),
      task({ taskId: 'broken', name: 'Broken' }, () => Promise.reject(new TypeError('no such column'))),
    ];
    const old = await worker([...tasks, task({ taskId: 'dropped' }, () => {})]);
    await worker(tasks);
    await old.stop();
    await (await worker([task({ taskId: 'stranded', fixedRate: '500ms' }, () => {})], { app: 'lab' })).stop();
    const fine = await triggerUntil(client, 'fine', 'succeeded');
    const failures = [await triggerUntil(client, 'broken', 'failed'), await triggerUntil(client, 'broken', 'failed')];

    const overview = await waitFor(async () => {
      const one = await client.overview();
      return (
        one.failing.items[0]?.runId === failures[1].id && one.overdue.count > 0 && one.incidents.count === 2 && one
      );
    });
    expect(overview).toMatchObject({
      apps: [
        { app: 'lab', tasks: 1, workers: 0 },
        { app: 'shop', tasks: 3, paused: 0, workers: 1 },
      ],
      failing: { count: 1, items: [{ taskId: 'broken', name: 'Broken', detail: 'TypeError: no such column' }] },
      overdue: { count: 1, items: [{ taskId: 'stranded', detail: expect.stringContaining('its app has no worker') }] },
      orphaned: { count: 1, items: [{ taskId: 'dropped' }] },
      noWorkers: [{ app: 'lab' }],
      channels: 0,
    });
    for (const [attention, taskId] of [
      ['failing', 'broken'],
      ['overdue', 'stranded'],
      ['orphaned', 'dropped'],
    ] as const)
      expect((await client.tasks.list({ attention })).items).toMatchObject([{ taskId }]);
    expect((await client.tasks.list({ app: 'shop', recent: 1 })).items.map((one) => one.recent)).toMatchObject([
      [{ id: failures[1].id, status: 'failed' }],
      [],
      [{ id: fine.id, status: 'succeeded' }],
    ]);

    const { token } = await client.tokens.create({ name: 'lab', role: 'operator', apps: ['lab'] });
    const lab = createClient({ server: url, token });
    const filters = [{}, { app: 'shop' }];
    const seen = await Promise.all(filters.flatMap((filter) => [lab.overview(filter), lab.incidents.list(filter)]));
    expect(JSON.stringify(seen)).not.toMatch(/shop|broken|dropped/);
    for (const filter of [...filters, { taskId: 'broken' }])
      expect((await lab.stats.series(filter)).points.filter((point) => point.failed > 0)).toEqual([]);

    const [incident] = (await client.incidents.list({ taskId: 'broken', state: 'open' })).items;
    await expect(lab.incidents.close(incident.id)).rejects.toMatchObject({ status: 404 });
    expect(await client.incidents.close(incident.id)).toMatchObject({ count: 2, closedAt: expect.any(String) });
    expect((await client.overview()).failing).toEqual({ count: 0, items: [] });
    const first = await client.incidents.list({ limit: 1 });
    const second = await client.incidents.list({ limit: 1, cursor: first.nextCursor! });
    expect([first.items[0].subject, second.items[0].subject].sort()).toEqual(['broken', 'dropped']);
  });

  test('the coming load counts the shards of every slot of active tasks', async () => {
    const { client, worker } = await startTestServer(kind);
    await client.tasks.put('minutely', { app: 'shop', cron: '* * * * *', shards: 2 });
    await client.tasks.put('daily', { app: 'shop', cron: '30 2 * * *' });
    await worker([task({ taskId: 'closed', cron: '* * * * *', calendar: 'not loaded' }, () => {})]);
    await client.tasks.put('paused', { app: 'shop', fixedRate: '1s', initialState: 'paused' });
    await client.tasks.put('delay', { app: 'lab', fixedDelay: '1h', startAt: new Date(Date.now() + 1_800_000) });
    const { total, points, estimated } = await client.stats.upcoming({ app: 'shop' });
    expect({ total, estimated }).toEqual({ total: 2881, estimated: false });
    expect(Math.max(...points.map((point) => point.runs))).toBeOneOf([30, 31]);
    expect((await client.stats.upcoming({ app: 'lab' })).total).toBe(24);
  });
});
