import { describe, expect, onTestFinished, test } from 'vitest';
import { type Client, type SeriesQuery, task } from '../../dist/index.js';
import { FINAL_STATUSES } from '../../dist/protocol/statuses.js';
import { runReaches, startTestServer, triggerUntil } from '../support/belfry';
import { createDatabase, databases, query } from '../support/databases';
import { startProxy } from '../support/proxy';
import { waitFor } from '../support/wait';
import { allRuns, DAY, MINUTE, openStore, pastRun, storeRuns } from './support';

async function charted(client: Client, filter: SeriesQuery = {}) {
  const { points } = await client.stats.series({ to: new Date(Date.now() + MINUTE), ...filter });
  return Object.fromEntries(
    FINAL_STATUSES.map((status) => [status, points.reduce((sum, point) => sum + point[status], 0)]),
  );
}

describe.each(databases)('on %s', (kind) => {
  test('roll-ups agree with the runs, across servers, retries, dependants, skips, pauses and shadows', async () => {
    const first = await startTestServer(kind);
    const second = await startTestServer(kind, { database: first.database });
    const { client } = first;
    let mended = false;
    const tasks = [
      task({ taskId: 'ok', fixedRate: 100, shards: 2, overlap: 'allow' }, () => {}),
      task({ taskId: 'bad', fixedRate: 200, retries: 1, backoff: { initial: 10 } }, () =>
        Promise.reject(new Error('no')),
      ),
      task({ taskId: 'slow', fixedRate: 100 }, () => new Promise((resolve) => setTimeout(resolve, 250))),
      task({ taskId: 'shade', fixedRate: 200, initialState: 'shadow' }, () => {}),
      task({ taskId: 'child', dependsOn: ['manual'] }, () => {}),
      task({ taskId: 'manual' }, () => (mended ? 1 : Promise.reject(new Error('not yet')))),
    ];
    await Promise.all([first.worker(tasks), second.worker(tasks)]);
    const { id } = await triggerUntil(client, 'manual', 'failed');
    mended = true;
    await client.runs.retry(id);
    await runReaches(client, id, 'succeeded');
    await waitFor(
      async () => (await charted(client)).skipped > 2 && (await charted(client, { taskId: 'bad' })).failed > 1,
    );
    // A resume takes back the cancellation of slots that are still to come.
    await client.tasks.pause('ok');
    await client.tasks.resume('ok');
    await Promise.all(['ok', 'bad', 'slow', 'shade'].map((taskId) => client.tasks.pause(taskId)));
    const live = "select id from belfry_runs where status in ('waiting', 'assigned', 'running')";
    await waitFor(async () => (await query(first.database, live)).length === 0);

    const rows = await query(first.database, 'select status, coalesce(missed, 1) as slots from belfry_runs');
    const count = (status: string) =>
      rows.reduce((sum, row) => sum + (row.status === status ? Number(row.slots) : 0), 0);
    const stored = Object.fromEntries(FINAL_STATUSES.map((status) => [status, count(status)]));
    expect(
      Math.min(stored.succeeded, stored.failed, stored.skipped, stored.cancelled, stored.shadowed),
    ).toBeGreaterThan(0);
    expect(await charted(client)).toEqual(stored);
    await waitFor(async () => (await query(first.database, 'select id from belfry_tallies')).length === 0);
    expect(await charted(second.client, { app: 'shop' })).toEqual(stored);
    expect(await charted(client, { from: new Date(Date.now() - 30 * DAY) })).toEqual(stored);
    expect(await charted(client, { taskId: 'manual' })).toMatchObject({ succeeded: 1, failed: 0 });
    expect(await allRuns(client, { app: 'shop', status: 'failed' })).toHaveLength(stored.failed);
  });

  test('a series gives lag and duration for each step, alike for an app and for its one task', async () => {
    const { client, database } = await startTestServer(kind);
    const from = Math.floor(Date.now() / MINUTE) * MINUTE - 10 * MINUTE;
    await storeRuns(await openStore(database), [
      pastRun('a', from, { startedAt: from + 2, durationMs: 100 }),
      pastRun('a', from + 59_999, { status: 'failed', startedAt: from + 60_007, durationMs: 301 }),
      pastRun('a', from + MINUTE, { status: 'missed', missed: 12, startedAt: null, durationMs: null }),
      pastRun('b', from, { app: 'other', durationMs: 9999 }),
    ]);
    const range = { from: new Date(from), to: new Date(from + 3 * MINUTE) };
    const series = await client.stats.series({ ...range, app: 'shop' });
    expect(series).toMatchObject({
      stepMs: MINUTE,
      points: [
        { succeeded: 1, failed: 1, lagAvgMs: 5, lagMaxMs: 8, durationAvgMs: 200.5, durationMaxMs: 301 },
        { succeeded: 0, missed: 12, lagAvgMs: null },
        { at: new Date(from + 2 * MINUTE).toISOString(), missed: 0 },
      ],
    });
    expect(await client.stats.series({ ...range, taskId: 'a' })).toEqual(series);
    await expect(client.stats.series({ from: range.to, to: range.from })).rejects.toThrow('must be before');
    await expect(client.stats.series({ from: new Date(0) })).rejects.toThrow('at most 200 weeks');
  });
});

test.runIf(databases.includes('postgres'))(
  'a batch whose reply is lost, before or after its commit, counts once',
  async () => {
    const direct = new URL(await createDatabase('postgres'));
    const proxy = await startProxy(Number(direct.port));
    const database = Object.assign(new URL(direct), { port: proxy.port }).href;
    onTestFinished(() => proxy.close());
    const { client, worker } = await startTestServer('postgres', { database });
    await worker([task({ taskId: 'job' }, () => {})]);
    for (const lost of ['belfry_tallies', 'commit']) {
      const tallying = new Set<object>();
      const dropped = proxy.dropNextReplyTo((request, connection) => {
        if (request.includes('insert into "belfry_tallies"')) tallying.add(connection);
        return tallying.has(connection) && request.includes(lost);
      });
      await triggerUntil(client, 'job', 'succeeded');
      await dropped;
    }
    // Results are written in order, so the repeats are over once this is stored.
    await triggerUntil(client, 'job', 'succeeded');
    expect((await charted(client)).succeeded).toBe(3);
  },
);
