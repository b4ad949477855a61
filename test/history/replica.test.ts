import { execFile } from 'node:child_process';
import { rmSync, statSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { task } from '../../dist/index.js';
import { fails } from '../alerts/support';
import { startTestServer, triggerUntil } from '../support/belfry';
import { databases, query, startDatabaseServer } from '../support/databases';
import { program } from '../support/system';
import { waitFor } from '../support/wait';

/** A primary, and a server that streams from it. */
async function startPair() {
  const [primary, replica] = await Promise.all([startDatabaseServer('postgres'), startDatabaseServer('postgres')]);
  for (const server of [primary, replica]) onTestFinished(() => server.remove());
  const [{ data_directory: data }] = await query(replica.url, 'show data_directory');
  await replica.kill();
  const { uid, gid } = statSync(data);
  rmSync(data, { recursive: true });
  const flags = ['-d', primary.url, '-D', data, '--write-recovery-conf', '--checkpoint=fast', '--no-sync'];
  await promisify(execFile)(program('pg_basebackup'), flags, { uid, gid, cwd: '/' });
  await replica.start();
  return { primary, replica };
}

test.runIf(databases.includes('postgres'))(
  'history is read from the replica, which decides nothing',
  async () => {
    const { primary, replica } = await startPair();
    const database = await primary.createDatabase();
    const readDatabase = database.replace(`:${primary.port}`, `:${replica.port}`);
    const { client, worker } = await startTestServer('postgres', { database, readDatabase });
    await worker([task({ taskId: 'good' }, () => {}), task({ taskId: 'bad' }, fails())]);
    const listed = async () => (await client.runs.list({ status: 'succeeded' })).items.length;
    const charted = async () => (await client.stats.series()).points.reduce((sum, point) => sum + point.succeeded, 0);
    await triggerUntil(client, 'good', 'succeeded');
    await waitFor(async () => (await listed()) === 1);

    await query(replica.url, 'select pg_wal_replay_pause()');
    await waitFor(
      async () => (await query(replica.url, 'select pg_get_wal_replay_pause_state() as s'))[0].s === 'paused',
    );
    await triggerUntil(client, 'good', 'succeeded');
    expect([await listed(), await charted()]).toEqual([1, 1]);
    await query(replica.url, 'select pg_wal_replay_resume()');
    await waitFor(async () => (await listed()) === 2 && (await charted()) === 2);

    await replica.kill();
    await expect(listed()).rejects.toMatchObject({ status: 503 });
    const later = await startTestServer('postgres', { database, readDatabase });
    await triggerUntil(later.client, 'bad', 'failed');
    await waitFor(async () => (await client.overview()).failing.count === 1);
  },
  120_000,
);

test('a read database of another kind is refused', async () => {
  await expect(startTestServer('sqlite', { readDatabase: 'postgres://127.0.0.1/x' })).rejects.toThrow(
    'of the same kind',
  );
});
