import { describe, expect, test } from 'vitest';
import { waitFor } from '../support/wait';
import { connected, gate, NOW, untilAborted } from './scripted-server';

const fail = (value) => () => {
  throw value;
};

test('a handler gets its context, which survives spreading', async () => {
  let seen;
  const { server } = await connected({ code: (run) => void (seen = { ...run }) });
  const runId = '9007199254740993';
  server.run({
    runId,
    taskId: 'made',
    handler: 'code',
    attempt: 2,
    shard: 1,
    total: 3,
    params: '{"a":1}',
    inputs: '{"p":[7]}',
  });
  const result = await server.result(runId);
  expect(seen).toEqual({
    runId,
    taskId: 'made',
    scheduledAt: new Date(NOW - 5),
    attempt: 2,
    shard: { index: 1, total: 3 },
    params: { a: 1 },
    inputs: { p: [7] },
    signal: expect.any(AbortSignal),
    log: expect.any(Object),
    reportProgress: expect.any(Function),
  });
  expect(result).toMatchObject({ attempt: 2, status: 'succeeded', value: undefined, reason: null, settled: true });
  expect(result.startedAt - NOW).toSatisfy((ms) => ms >= 0 && ms < 60_000);
});

test('whatever a handler returns or throws, its run ends and the others are undisturbed', async () => {
  const cycle = {};
  cycle.self = cycle;
  const loop = new Error('loop');
  loop.cause = loop;
  const revoked = Proxy.revocable({}, {});
  revoked.revoke();
  const stored = (value) => ({ status: 'succeeded', value, reason: null });
  const notStored = (why) => ({ status: 'succeeded', value: undefined, reason: expect.stringContaining(why) });
  const failed = (error) => ({ status: 'failed', value: error });
  const cases = {
    null: [() => null, stored(null)],
    bigint: [() => ({ id: 9007199254740993n }), stored({ id: '9007199254740993' })],
    nan: [() => [Number.NaN, -Infinity], stored(['NaN', '-Infinity'])],
    collections: [
      () => [new Map([['a', new Set([1])]]), new Date(0)],
      stored([[['a', [1]]], '1970-01-01T00:00:00.000Z']),
    ],
    text: [() => 'a\0\ud800', stored('a\0\ud800')],
    thenable: [() => ({ then: (resolve) => resolve(5) }), stored(5)],
    cycle: [() => cycle, notStored('circular')],
    function: [() => () => {}, notStored('function')],
    getter: [() => Object.defineProperty({}, 'a', { enumerable: true, get: fail(new Error('no')) }), notStored('no')],
    toJSON: [() => ({ toJSON: fail(revoked.proxy) }), notStored('not stored')],
    huge: [() => 'x'.repeat(50e6), notStored('262144 bytes')],
    wide: [() => '€'.repeat(100_000), notStored('262144 bytes')],
    sparse: [() => Object.assign([], { length: 1e8 }), notStored('262144 bytes')],
    thenGetter: [
      () => Object.defineProperty({}, 'then', { get: fail(new Error('then')) }),
      failed({ message: 'then' }),
    ],
    rejects: [async () => Promise.reject(new RangeError('far')), failed({ name: 'RangeError', message: 'far' })],
    string: [fail('plain'), failed({ name: 'Error', message: 'plain' })],
    undefined: [fail(undefined), failed({ message: 'undefined' })],
    object: [fail({ code: 7n }), failed({ message: '{ code: 7n }' })],
    symbol: [fail(Symbol('s')), failed({ message: 'Symbol(s)' })],
    revoked: [fail(revoked.proxy), failed({ name: 'Error' })],
    unstorable: [fail(new Error('a\0b\udc00')), failed({ message: 'a\ufffdb\ufffd' })],
    long: [fail(new Error('😀'.repeat(1e6))), failed({ message: `${'😀'.repeat(8191)}\ufffd…` })],
    cause: [
      fail(new Error('outer', { cause: new Error('inner') })),
      failed({ stack: expect.stringContaining('Caused by: Error: inner') }),
    ],
    loop: [fail(loop), failed({ message: 'loop' })],
    aggregate: [fail(new AggregateError([new Error('refused')])), failed({ message: 'refused' })],
  };
  const handlers = Object.fromEntries(Object.entries(cases).map(([id, [handler]]) => [id, handler]));
  const { server, worker } = await connected(handlers);
  server.run(...Object.keys(cases).map((taskId) => ({ taskId })), { taskId: 'undeclared' });
  for (const [id, [, expected]] of Object.entries(cases)) expect(await server.result(id), id).toMatchObject(expected);
  expect(await server.result('undeclared')).toMatchObject(failed({ message: expect.stringContaining('"undeclared"') }));
  expect(worker.logged).toContainEqual(expect.stringMatching(/^error: Task "rejects" failed .*RangeError: far/));
});

test('all of a go has started before anything is encoded or announced, and batches are bounded', async () => {
  let started = 0;
  const seen = new Set();
  const value = { toJSON: () => void seen.add(started) };
  const { server, worker } = await connected({ a: () => (started++, [value]), big: () => 'x'.repeat(250_000) });
  worker.on('started', () => seen.add(started));
  server.run(...Array.from({ length: 6000 }, (_, n) => ({ taskId: 'a', runId: `${n}` })));
  await server.result('5999');
  expect([...seen]).toEqual([6000]);
  expect(server.all('results').map(({ results }) => results.length)).toEqual([2500, 2500, 1000]);
  server.run(...Array.from({ length: 20 }, (_, n) => ({ taskId: 'big', runId: `big${n}` })));
  await server.result('big19');
  expect(
    server
      .all('results')
      .slice(3)
      .map(({ results }) => results.length),
  ).toEqual([17, 3]);
});

test('listeners and loggers that throw cost nothing', async () => {
  const broken = fail(new Error('broken'));
  const { server, worker } = await connected(
    { a: () => 1, b: broken },
    { logger: { info: broken, warn: broken, error: broken } },
  );
  const finished = [];
  worker
    .on('started', broken)
    .on('finished', async () => broken())
    .on('finished', (run) => finished.push(run));
  server.run({ taskId: 'b' }, { taskId: 'a' });
  await server.result('a');
  expect(finished).toMatchObject([
    { taskId: 'b', status: 'failed', error: { message: 'broken' } },
    { taskId: 'a', status: 'succeeded', result: 1, scheduledAt: new Date(NOW - 5) },
  ]);
});

describe('timeout and cancel', () => {
  test('a handler that ignores its timeout is reported at once, and settles later', async () => {
    const slow = gate();
    const { server } = await connected({ slow: slow.handler });
    server.run({ taskId: 'slow', timeout: 30 });
    const result = await server.result('slow');
    expect(result).toMatchObject({ status: 'timedOut', settled: false, reason: expect.stringContaining('30 ms') });
    expect(result.durationMs).toBeGreaterThanOrEqual(30);
    expect(slow.runs[0].signal.reason.name).toBe('TimeoutError');
    expect(server.all('settled')).toEqual([]);
    slow.open();
    expect((await server.next('settled')).attempts).toEqual([['slow', 1]]);
    expect(server.results()).toHaveLength(1);
  });

  test('a timeout beyond 2^31 ms does not fire, and a cancel that is obeyed needs no second message', async () => {
    const slow = gate();
    const { server } = await connected({ obeys: untilAborted, slow: slow.handler });
    server.run({ taskId: 'obeys', timeout: 2 ** 32 }, { taskId: 'slow', timeout: 50 });
    await server.result('slow');
    server.send({ type: 'cancel', runId: 'obeys', attempt: 2, reason: 'another attempt' });
    server.send({ type: 'cancel', runId: 'obeys', attempt: 1, reason: 'by an operator' });
    expect(await server.result('obeys')).toMatchObject({
      status: 'cancelled',
      reason: 'by an operator',
      settled: true,
    });
  });
});

describe('logs and progress', () => {
  test('travel while the handler is going, formatted like the console', async () => {
    const slow = gate();
    const { server } = await connected({
      a(run) {
        const { log, reportProgress } = run;
        log.info('%d sent\0', 3, { to: 'x' });
        log.error('%s', { toString: fail(new Error('no text')) });
        for (const fraction of [0.1, 7, Number.NaN]) reportProgress(fraction);
        return slow.handler(run);
      },
    });
    server.run({ taskId: 'a' });
    expect(await server.next('results')).toMatchObject({
      results: [],
      progress: [['a', 1, 1]],
      logs: [
        ['a', 1, 1, expect.closeTo(NOW, -5), 'info', "3 sent\ufffd { to: 'x' }"],
        ['a', 1, 2, expect.any(Number), 'error', expect.stringContaining('no text')],
      ],
    });
  });

  test('a flood is capped with a marker, in order', async () => {
    const { server } = await connected({
      a({ log }) {
        for (let n = 1; n <= 50_000; n++) log.info(n);
      },
    });
    server.run({ taskId: 'a' });
    await server.result('a');
    const lines = server.logs().map((line) => line[5]);
    expect(lines.pop()).toContain('dropped');
    expect(lines).toEqual(Array.from({ length: 10_000 }, (_, n) => `${n + 1}`));
  });

  test('what waits for a server is bounded, and the result is kept', async () => {
    const slow = gate();
    // Several attempts, since one alone reaches its own limit first.
    const others = Array.from({ length: 9 }, () => gate());
    const handlers = Object.fromEntries(others.map(({ handler }, index) => [`b${index}`, handler]));
    const { server, worker } = await connected({ a: slow.handler, ...handlers });
    server.run(...['a', ...Object.keys(handlers)].map((taskId) => ({ taskId })));
    const contexts = await Promise.all([slow, ...others].map((one) => one.entered()));
    server.script.status = 503;
    server.connections[0].socket.terminate();
    await waitFor(() => worker.status === 'connecting');
    for (const { log } of contexts) for (let n = 0; n < 400; n++) log.info('x'.repeat(10_000));
    for (const other of others) other.open('done');
    slow.open('done');
    server.script.status = 0;
    expect((await server.result('a')).value).toBe('done');
    expect(server.logs().length).toSatisfy((count) => count > 1000 && count < 2000);
    expect(server.logs().at(-1)[5]).toContain('dropped');
  });
});
