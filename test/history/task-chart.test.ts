import { expect, test } from 'vitest';
import { TASK_SERIES_RUNS } from '../../dist/store/rollups.js';
import { startTestServer } from '../support/belfry';
import { query } from '../support/query';
import { seedHistory } from './seed';
import { DAY } from './support';

test("a task's chart that is cut short says from when it is complete, and is exact from then on", async () => {
  const setUp = await startTestServer('sqlite');
  const { database } = setUp;
  await setUp.stop();
  await seedHistory(database, 5 * TASK_SERIES_RUNS);
  const { client } = await startTestServer('sqlite', { database });
  const from = new Date(Date.now() - 30 * DAY);

  const { points, completeFrom } = await client.stats.series({ taskId: 'busy', from });
  const [stored] = await query(
    database,
    `select count(*) as runs from belfry_runs where task_id = 'busy' and slot >= ${Date.parse(completeFrom!)}`,
  );
  const charted = points.reduce((sum, { succeeded, failed }) => sum + succeeded + failed, 0);
  expect([charted, Number(stored.runs)]).toEqual([TASK_SERIES_RUNS, TASK_SERIES_RUNS]);
  expect(await client.stats.series({ taskId: 'task7', from })).toMatchObject({ completeFrom: null });
}, 120_000);
