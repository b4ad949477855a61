import { expect, test } from 'vitest';
import { task, type TaskContext } from '../../dist/index.js';
import { startTestServer } from '../support/belfry';
import { belfryAt } from './support';

const days = (from: number, to: number) => ['--from', `2020-01-0${from}T00:00:00Z`, '--to', `2020-01-0${to}T00:00:00Z`];

test('backfill counts, runs to its end, fails if a slot does, and can be cancelled', async () => {
  const { url, client, worker } = await startTestServer('sqlite');
  const belfry = belfryAt(url);
  const seen: number[] = [];
  await worker([
    task({ taskId: 'daily', cron: '0 0 * 1 *' }, ({ scheduledAt }: TaskContext) => {
      if (scheduledAt.getUTCFullYear() === 2020) seen.push(scheduledAt.getUTCDate());
      if (scheduledAt.getUTCDate() === 5) throw new Error('no data');
    }),
  ]);
  expect((await belfry('backfill', 'daily', ...days(1, 4), '--dry-run')).out).toBe(
    'It would run 3 slots, from 2020-01-01T00:00:00Z.\n',
  );
  expect(await belfry.json('backfill', 'daily', ...days(1, 4))).toMatchObject({ state: 'finished', succeeded: 3 });
  expect(await belfry('backfill', 'daily', ...days(4, 6))).toMatchObject({
    code: 1,
    err: expect.stringContaining('1 slot did not succeed'),
  });
  expect(seen).toEqual([1, 2, 3, 4, 5]);

  await client.tasks.put('unserved', { app: 'other', cron: '0 0 * 1 *' });
  const { id } = await belfry.json('backfill', 'unserved', ...days(1, 4), '--no-wait');
  await belfry.json('backfill', 'unserved', '--cancel', id);
  expect((await belfry.json('backfill', 'unserved', '--list')).items).toMatchObject([{ id, state: 'cancelled' }]);
});
