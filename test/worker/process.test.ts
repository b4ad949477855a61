// What only a process of its own can show: signals, freezes, a blocked event loop, and exiting.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { waitFor } from '../support/wait';
import { scriptedServer, TOKEN } from './scripted-server';

/** Runs `body` with `start(handler, options)`, which starts a worker whose one task is `a`. */
function app(server, body) {
  const source = `
    const { startWorker, task } = require(${JSON.stringify(resolve('dist/index.js'))});
    const start = (handler, options) => startWorker({ app: 'shop', tasks: [task({ taskId: 'a' }, handler)], ...options });
    const told = () => new Promise((resolve) => process.stdin.once('data', () => resolve(void process.stdin.destroy())));
    const block = () => require('node:fs').readSync(0, Buffer.alloc(1));
    (async () => { ${body} })();`;
  const child = spawn(process.execPath, ['-e', source], {
    env: { ...process.env, BELFRY_URL: server.url, BELFRY_TOKEN: TOKEN },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
  return {
    child,
    exit: once(child, 'close'),
    lines: () => output.split('\n').filter(Boolean),
    printed: (text) => waitFor(() => output.includes(text), { message: () => `"${text}" in: ${output}` }),
    tell: () => child.stdin.write('x'),
  };
}

test('lives while it has no server, and exits by itself, silently, after stop', async () => {
  const server = await scriptedServer({ status: 503 });
  const { exit, lines } = app(server, `const worker = await start(() => void worker.stop());`);
  await waitFor(() => server.paths.length >= 3);
  server.script.status = 0;
  await server.connection(1);
  server.run({ taskId: 'a' });
  expect(await exit).toEqual([0, null]);
  expect(server.results()).toMatchObject([{ status: 'succeeded' }]);
  expect(lines()).toEqual([expect.stringContaining('Cannot reach'), expect.stringContaining('Connected')]);
});

test('exits after stop even if a handler never settles', async () => {
  const server = await scriptedServer();
  const { exit, lines } = app(
    server,
    `const worker = await start(() => new Promise(() => worker.stop().then(() => console.log('stopped'))), { drainTimeout: 10 });`,
  );
  await server.connection(1);
  server.run({ taskId: 'a', timeout: 3_600_000 });
  expect(await exit).toEqual([0, null]);
  expect(lines()).toContain('stopped');
});

test('a refusal is no unhandled rejection', async () => {
  const server = await scriptedServer({ status: 403 });
  const { exit, printed, tell } = app(
    server,
    `const worker = await start(() => {}); await told(); await worker.stop();`,
  );
  await printed('HTTP 403');
  tell();
  expect(await exit).toEqual([0, null]);
});

test.each(['SIGTERM', 'SIGINT'])('%s drains every worker, and then ends the process', async (signal) => {
  const [server, other] = [await scriptedServer(), await scriptedServer()];
  const { child, exit, printed, tell } = app(
    server,
    `await start(() => {}, { server: '${other.url}' }); await start(() => (console.log('going'), told()));`,
  );
  await Promise.all([server.connection(1), other.connection(1)]);
  server.run({ taskId: 'a' });
  await printed('going');
  child.kill(signal);
  await other.next('bye');
  child.kill('SIGTERM');
  tell();
  expect(await exit).toEqual([null, signal]);
  expect(server.results()).toMatchObject([{ status: 'succeeded' }]);
  expect(server.all('bye')).toHaveLength(1);
});

test.each(['on', 'once'])("the app's own listener (process.%s) fires once and is not cut short", async (method) => {
  const server = await scriptedServer();
  const { child, exit, lines, tell, printed } = app(
    server,
    `process.${method}('SIGTERM', async () => { console.log('closing'); await told(); console.log('closed'); });
     (await start(() => {})).on('status', (status) => status === 'stopped' && setImmediate(() => console.log(status)));`,
  );
  await server.connection(1);
  child.kill('SIGTERM');
  await printed('stopped');
  tell();
  expect(await exit).toEqual([0, null]);
  expect(lines()).toEqual(['closing', 'stopped', 'closed']);
});

test('a blocked event loop sends heartbeats; its result is kept, and what was released meanwhile is not started', async () => {
  const server = await scriptedServer();
  const { lines, printed, tell } = app(
    server,
    `await start(({ runId }) => { console.log(runId); if (runId === 'a') block(); });`,
  );
  const { hello } = await server.connection(1);
  server.run({ taskId: 'a' });
  await printed('a');
  server.run({ taskId: 'a', runId: 'stale' });
  await waitFor(() => server.heartbeats.length >= 4);
  expect(server.heartbeats[0]).toEqual({
    path: '/worker/v1/heartbeat',
    authorization: `Bearer ${TOKEN}`,
    app: 'shop',
    workerId: hello.workerId,
  });
  tell();
  expect((await server.connection(2)).hello.accepted.map(([runId]) => runId)).toEqual(['a']);
  await waitFor(() => server.connections[1].messages.some(({ type }) => type === 'results'));
  expect(await server.result('a')).toMatchObject({ status: 'succeeded' });
  expect(lines()).toEqual(['a']);
});

test('a worker that wakes from a freeze starts nothing that was sent before', async () => {
  const server = await scriptedServer();
  const { child, lines } = app(server, `await start(({ runId }) => console.log(runId));`);
  await server.connection(1);
  const tickets = server.stage({ taskId: 'a', runId: 'stale' });
  await server.next('ping');
  child.kill('SIGSTOP');
  // The freeze itself, in two parts, so that the process has certainly stopped when the go is sent.
  await sleep(3200);
  server.go(tickets);
  await sleep(100);
  expect(server.heartbeats).toEqual([]);
  child.kill('SIGCONT');
  expect((await server.connection(2)).hello.accepted).toEqual([]);
  server.run({ taskId: 'a', runId: 'fresh' });
  await waitFor(() => lines().length);
  expect(lines()).toEqual(['fresh']);
});

test('loading the SDK loads no package', async () => {
  const { exit, lines } = app(
    await scriptedServer(),
    `console.log(Object.keys(require.cache).filter((file) => file.includes('node_modules')));`,
  );
  await exit;
  expect(lines()).toEqual(['[]']);
});
