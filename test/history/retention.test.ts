import { describe, expect, test } from 'vitest';
import { PARKED } from '../../dist/store/tables.js';
import { startTestServer } from '../support/belfry';
import { databases, query } from '../support/databases';
import { waitFor } from '../support/wait';
import { DAY, openStore, pastRun, storeRuns } from './support';

describe.each(databases)('on %s', (kind) => {
  test('old runs go with all their parts; live, recent and longer-kept ones stay', async () => {
    const setUp = await startTestServer(kind);
    const { database } = setUp;
    await setUp.client.tasks.put('long', { app: 'shop', retention: '90d' });
    await setUp.client.tasks.put('short', { app: 'shop', retention: '1d' });
    await setUp.client.tasks.put('plain', { app: 'shop' });
    await setUp.stop();

    const db = await openStore(database);
    const ago = (days: number) => Date.now() - days * DAY;
    const slot = ago(40);
    const keyed = pastRun('plain', ago(31), { origin: 'key:old', status: 'failed', attempt: 2 });
    const old = [
      keyed,
      pastRun('short', ago(2)),
      pastRun('long', ago(91)),
      pastRun('deleted', ago(31), { status: 'cancelled' }),
      ...Array.from({ length: 2300 }, (_, shard) => pastRun('plain', slot, { shard })),
    ];
    const recent = pastRun('plain', ago(29), { origin: 'key:new' });
    const kept = [
      recent,
      pastRun('short', ago(0.5)),
      pastRun('plain', ago(50), { status: 'waiting', wakeAt: PARKED, startedAt: null }),
      pastRun('short', ago(50), { status: 'running', epoch: '7' }),
      // Retried yesterday, and made yesterday for an old slot.
      pastRun('plain', ago(45), { dueAt: ago(1), startedAt: ago(1) }),
      pastRun('plain', ago(46), { id: pastRun('plain', ago(1)).id, status: 'skipped', startedAt: null }),
      // More than a batch of them, in the way of the old ones.
      ...Array.from({ length: 1200 }, (_, shard) => pastRun('long', slot, { shard })),
    ];
    await storeRuns(db, [...kept, ...old]);
    const lines = (runId: string, count: number) =>
      Array.from({ length: count }, (_, line) => ({
        runId,
        attempt: 1,
        line,
        at: 0,
        level: 'info' as const,
        message: 'x',
      }));
    await db.insert('belfryLogs', [...lines(keyed.id, 6000), ...lines(old[1].id, 3), ...lines(recent.id, 2)]);
    await db.insert('belfryAttempts', [{ runId: keyed.id, attempt: 1, status: 'failed' }]);
    await db.insert(
      'belfryKeys',
      [keyed, recent].map(({ taskId, origin, slot }) => ({ taskId, origin, slot })),
    );
    await db.insert('belfryGates', [{ lane: 'deleted', epoch: '12345' }]);
    await db.insert('belfryFormerTasks', [{ app: 'shop', taskId: 'deleted' }]);

    const { client } = await startTestServer(kind, { database });
    const rows = (columns: string, table: string) => query(database, `select ${columns} from belfry_${table}`);
    await waitFor(async () => (await rows('app', 'former_tasks')).length === 0);
    const left = await db.query.selectFrom('belfryRuns').select('id').execute();
    expect(left.map((run) => run.id).sort()).toEqual(kept.map((run) => run.id).sort());
    expect(await rows('line', 'logs')).toHaveLength(2);
    expect(await rows('attempt', 'attempts')).toEqual([]);
    expect(await rows('origin', 'keys')).toEqual([{ origin: 'key:new' }]);
    expect(await rows('lane', 'gates')).toEqual([]);
    expect(await rows('status', 'unsuccessful')).toEqual([{ status: 'skipped' }]);
    const { points } = await client.stats.series({ from: new Date(ago(41)), to: new Date(ago(39)) });
    expect(points.reduce((sum, point) => sum + point.succeeded, 0)).toBe(3500);
  });
});

test("the installation's retention is stored, so a server started without it deletes nothing early", async () => {
  const first = await startTestServer('sqlite', { retention: '100d' });
  const { database } = first;
  await first.stop();
  await storeRuns(await openStore(database), [
    pastRun('a', Date.now() - 101 * DAY),
    pastRun('b', Date.now() - 99 * DAY),
  ]);
  const { client } = await startTestServer('sqlite', { database });
  await waitFor(async () => (await client.runs.list({ taskId: 'a' })).items.length === 0);
  expect((await client.runs.list()).items).toMatchObject([{ taskId: 'b' }]);
  await expect(startTestServer('sqlite', { retention: 30 })).rejects.toThrow('"retention": must be at least 60000 ms');
});
