import { expect, test } from 'vitest';
import { task, type TaskContext } from '../../dist/index.js';
import { embedded } from '../../dist/server/index.js';
import { startTestServer, startTestWorker } from '../support/belfry';
import { databases } from '../support/databases';
import { waitFor } from '../support/wait';
import { dateAt, DAY } from './support';

test.each(databases)('embedded instances on %s carry it all out with no server running', async (kind) => {
  const { client, database, stop } = await startTestServer(kind);
  const from = Date.UTC(2024, 0, 1);
  await client.calendars.put('work', { exclude: [dateAt(from + DAY)] });
  await client.tasks.put('daily', {
    app: 'shop',
    cron: '0 0 * * *',
    endAt: new Date(from + 3 * DAY),
    calendar: 'work',
    handler: 'note',
  });
  await client.tasks.put('order', { app: 'shop', handler: 'note' });
  await client.tasks.backfill('daily', { from: new Date(from), to: new Date(from + 3 * DAY) });
  await client.tasks.triggerBatch('order', [
    { delay: 500, params: 1 },
    { delay: 600, params: 2 },
  ]);
  await stop();

  const ledger: string[] = [];
  const note = ({ taskId, params, scheduledAt }: TaskContext) =>
    void ledger.push(`${taskId} ${JSON.stringify(params ?? dateAt(scheduledAt.getTime()))}`);
  const tasks = [
    task({ taskId: 'note' }, note),
    task({ taskId: 'map', at: new Date(), jitter: 500, shards: 3 }, ({ shard }) => shard.index),
    task({ taskId: 'reduce', dependsOn: ['map'] }, ({ inputs }) => void ledger.push(`reduce ${inputs.map.join()}`)),
  ];
  await Promise.all([0, 1].map(() => startTestWorker({ coordinator: embedded({ database }), tasks })));
  await waitFor(() => ledger.length >= 5);
  expect(ledger.toSorted()).toEqual(['daily "2024-01-01"', 'daily "2024-01-03"', 'order 1', 'order 2', 'reduce 0,1,2']);
});
