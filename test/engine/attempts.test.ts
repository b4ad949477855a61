import { once } from 'node:events';
import { describe, expect, test } from 'vitest';
import { task } from '../../dist/index.js';
import { runReaches, startTestServer, triggerUntil } from '../support/belfry';
import { databases } from '../support/databases';
import { freePort } from '../support/ports';
import { waitFor } from '../support/wait';

describe.each(databases)('on %s', (kind) => {
  test('only the failed shard is retried, with the same run id and a backoff that survives a restart', async () => {
    const port = await freePort();
    const first = await startTestServer(kind, { port });
    const ledger: { runId: string; shard: number; attempt: number; at: number }[] = [];
    await first.worker([
      task(
        { taskId: 'flaky', shards: 2, retries: 2, backoff: { initial: '1s', factor: 1.5 } },
        ({ runId, shard, attempt }) => {
          ledger.push({ runId, shard: shard.index, attempt, at: Date.now() });
          if (shard.index === 1) throw new RangeError(`attempt ${attempt}`);
        },
      ),
    ]);
    const { runIds } = await first.client.tasks.trigger('flaky');
    await waitFor(async () => (await first.client.runs.get(runIds[1])).attempt > 1);
    await first.stop();
    const { client } = await startTestServer(kind, { port, database: first.database });

    const run = await runReaches(client, runIds[1], 'failed');
    expect(run.attempts.map(({ attempt, status, error }) => [attempt, status, error?.message])).toEqual([
      [1, 'failed', 'attempt 1'],
      [2, 'failed', 'attempt 2'],
      [3, 'failed', 'attempt 3'],
    ]);
    expect(run.error).toMatchObject({ name: 'RangeError', stack: expect.stringContaining('attempts.test') });
    const tries = ledger.filter(({ shard }) => shard === 1);
    expect(tries.map(({ runId }) => runId)).toEqual([runIds[1], runIds[1], runIds[1]]);
    expect(tries[1].at - tries[0].at).toBeGreaterThanOrEqual(1000);
    expect(tries[2].at - tries[1].at).toBeGreaterThanOrEqual(1500);
    expect(ledger.filter(({ shard }) => shard === 0)).toHaveLength(1);
  });

  test('a cancel through any server aborts the handler and is not retried; a retry by hand runs it again', async () => {
    const { database, worker } = await startTestServer(kind);
    const { client } = await startTestServer(kind, { database });
    await worker([
      task({ taskId: 'slow', retries: 3 }, ({ signal, attempt }) => (attempt === 1 ? once(signal, 'abort') : 'again')),
    ]);
    const { id } = await triggerUntil(client, 'slow', 'running');
    await expect(client.runs.retry(id)).rejects.toMatchObject({ status: 409 });

    await client.runs.cancel(id);
    expect(await runReaches(client, id, 'cancelled')).toMatchObject({ attempt: 1, reason: 'cancelled on request' });
    await client.runs.retry(id);
    expect(await runReaches(client, id, 'succeeded')).toMatchObject({ attempt: 2, result: 'again', reason: null });
    await expect(client.runs.cancel(id)).rejects.toMatchObject({ status: 409 });
  });

  test('whatever a handler returns or throws, its run ends, and the runs beside it are unharmed', async () => {
    const { client, worker } = await startTestServer(kind);
    const cycle: Record<string, unknown> = {};
    cycle.self = cycle;
    const kept = [
      0,
      false,
      '',
      'null',
      'nul \0',
      'half \ud800',
      '😀 中文',
      `\\ ' " ? $1 %s`,
      1.5e-300,
      [1, { a: null }],
      '"'.repeat(130_000),
    ];
    const leftOut = [cycle, 'x'.repeat(300_000), { toJSON: () => JSON.parse('{') }];
    const thrown = [
      undefined,
      null,
      'text \0 \ud800',
      Symbol('s'),
      Object.create(null),
      cycle,
      new Error('😀'.repeat(100_000)),
    ];
    const values = [...kept, ...leftOut, ...thrown];
    await worker([
      task({ taskId: 'odd', shards: values.length }, ({ shard: { index }, log }) => {
        log.info('nul \0 half \ud800 😀');
        if (index < kept.length + leftOut.length) return values[index];
        throw values[index];
      }),
    ]);
    const { runIds } = await client.tasks.trigger('odd');

    for (const value of kept) expect((await runReaches(client, runIds.shift()!, 'succeeded')).result).toEqual(value);
    for (const _ of leftOut) {
      expect(await runReaches(client, runIds.shift()!, 'succeeded')).toMatchObject({
        result: null,
        reason: expect.stringContaining('result'),
      });
    }
    for (const id of runIds)
      expect((await runReaches(client, id, 'failed')).error).toMatchObject({ message: expect.any(String) });
    expect((await client.runs.logs(runIds[0])).items).toMatchObject([
      { line: 1, level: 'info', message: 'nul � half � 😀' },
    ]);
  });

  test('a trigger with a key happens once, however many send it at once', async () => {
    const { client, worker } = await startTestServer(kind);
    const ledger: unknown[] = [];
    await worker([task({ taskId: 'order', params: 'default' }, ({ params }) => void ledger.push(params))]);
    const replies = await Promise.all(
      Array.from({ length: 8 }, () => client.tasks.trigger('order', { key: 'K', params: { id: 7 } })),
    );
    expect(new Set(replies.flatMap((reply) => reply.runIds)).size).toBe(1);
    await runReaches(client, replies[0].runIds[0], 'succeeded');
    await triggerUntil(client, 'order', 'succeeded', { key: 'k' });
    expect(ledger).toEqual([{ id: 7 }, 'default']);
  });
});
