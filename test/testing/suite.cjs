// The same tests for Vitest and Jest. CommonJS, so that Jest runs it with no transform.
const { readFile } = require('node:fs/promises');
const { task } = require('../../dist/index.js');
const { createTestWorker, runTask } = require('../../dist/testing/index.js');

module.exports = ({ test, expect, timers }) => {
  const story = (worker) =>
    worker.runs.map((run) => `${(run.startedAt ?? run.scheduledAt).getUTCSeconds()} ${run.status}`);
  const workerWith = (options, handler, more) =>
    createTestWorker({ tasks: [task({ taskId: 'a', ...options }, handler)], ...more });

  test('runTask gives the context, and returns the result, logs and progress', async () => {
    const double = task({ taskId: 'a', params: { n: 1 } }, (run) => {
      run.log.info('shard %d', run.shard.index);
      run.reportProgress(0.5);
      return run.params.n * 2;
    });
    expect((await runTask(double)).result).toBe(2);
    const run = await runTask(double, { params: { n: 21 }, shard: { index: 1, total: 2 } });
    expect(run).toMatchObject({ result: 42, progress: 0.5, logs: [{ level: 'info', message: 'shard 1' }] });
    await expect(runTask(double, 'b')).rejects.toThrow('There is no task "b"');
  });

  test('runTask rejects with what was thrown, and on a timeout', async () => {
    const error = new RangeError('no');
    await expect(runTask(task({ taskId: 'a' }, () => Promise.reject(error)))).rejects.toBe(error);
    const hangs = task({ taskId: 'a', timeout: 20 }, () => new Promise(() => {}));
    await expect(runTask(hangs)).rejects.toMatchObject({ name: 'TimeoutError' });
  });

  test('time stands still for real work, in the given zone, while the framework fakes its timers', async () => {
    timers.useFakeTimers();
    try {
      const read = async () => (await readFile(__filename)).length > 0;
      const worker = await workerWith({ cron: '0 9 * * *' }, read, { timeZone: 'Europe/Berlin', patience: '30s' });
      await worker.advance('2d');
      expect(worker.runs.map((run) => `${run.startedAt.toISOString()} ${run.result}`)).toEqual([
        '2030-01-01T08:00:00.000Z true',
        '2030-01-02T08:00:00.000Z true',
      ]);
      await worker.stop();
    } finally {
      timers.useRealTimers();
    }
  });

  test('timeouts and retries follow the backoff', async () => {
    const worker = await workerWith({ timeout: '5s', retries: 2 }, (run) => worker.sleep('1m', run.signal));
    await worker.trigger('a');
    await worker.advance('1m');
    expect(story(worker)).toEqual(['0 timedOut', '6 timedOut', '13 timedOut']);
  });

  test.each([
    ['skip', ['10 succeeded', '20 skipped', '30 running']],
    ['queue', ['10 succeeded', '25 running']],
    ['replace', ['10 cancelled', '20 cancelled', '30 running']],
    ['allow', ['10 succeeded', '20 running', '30 running']],
  ])('overlap %s', async (overlap, expected) => {
    const worker = await workerWith({ fixedRate: '10s', overlap }, (run) => worker.sleep('15s', run.signal));
    await worker.advance('30s');
    expect(story(worker)).toEqual(expected);
    await worker.stop();
    expect(worker.runs.filter((run) => run.status === 'running')).toEqual([]);
  });

  test.each([
    ['runOnce', 1, 1],
    ['skip', 0, 1],
    ['runAll', 250, 0],
  ])('misfire %s', async (misfire, ran, missed) => {
    const worker = await workerWith({ fixedRate: '1m', misfire }, () => {});
    await worker.jump(250 * 60_000 + 30_000);
    const count = (status) => worker.runs.filter((run) => run.status === status).length;
    expect([count('succeeded'), count('missed')]).toEqual([ran, missed]);
  });

  test('jitter moves the start and not the slot', async () => {
    const worker = await workerWith({ fixedRate: '1m', jitter: '30s' }, () => {});
    await worker.advance(630_000);
    const delays = worker.runs.map((run) => run.startedAt - run.scheduledAt);
    expect(worker.runs.map((run) => run.scheduledAt % 60_000)).toEqual(Array(10).fill(0));
    expect(delays.filter((delay) => delay > 0 && delay < 30_000)).toHaveLength(10);
  });

  test('fixedDelay counts from the end of a run', async () => {
    const worker = await workerWith({ fixedDelay: '10s' }, () => worker.sleep('3s'));
    await worker.advance('30s');
    expect(story(worker)).toEqual(['0 succeeded', '13 succeeded', '26 succeeded']);
  });

  test('a handler that hangs does not hang the clock, and shards wait for concurrency', async () => {
    const hang = () => new Promise(() => {});
    const worker = await workerWith({ shards: 3, timeout: '1s' }, hang, { patience: 10, concurrency: 2 });
    await worker.trigger('a');
    await worker.advance('5s');
    expect(story(worker)).toEqual(['0 timedOut', '0 timedOut']);
    await worker.stop();
  });
};
