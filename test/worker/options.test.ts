import { afterEach, expect, test, vi } from 'vitest';
import { startWorker, task } from '../../dist/index.js';
import { consoleLogger } from '../../dist/worker/logger.js';
import { scriptedServer, TOKEN, workerOn } from './scripted-server';

const nothing = () => {};
const one = task({ taskId: 'a' }, nothing);

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

test.each([
  [{ app: undefined }, '"app": is required'],
  [{ tasks: one }, '"tasks": must be a list'],
  [{ url: 'x' }, 'did you mean "server"'],
  [{ concurrency: 0 }, '"concurrency": must be a whole number from 1'],
  [{ enabled: 'false' }, 'must be true or false'],
  [{ logger: {} }, 'info, warn and error'],
  [{ token: ' ' }, 'set BELFRY_TOKEN'],
  [{ token: 'a\nb' }, 'line break'],
  [{ server: 'belfry.invalid:7300' }, 'is not an http(s) or ws(s) URL'],
  [{ server: 'http://me:secret@belfry.invalid' }, /^(?!.*secret).*password/],
  [{ coordinator: { start: nothing } }, 'replaces "server"'],
  [{ defaults: { retry: 1 } }, 'did you mean "retries"'],
  [{ tasks: [one, one] }, 'Task "a", option "taskId": is declared twice'],
  [{ tasks: [one, {}] }, 'tasks[1], {}, declares no task'],
  [{ tasks: [undefined] }, 'tasks[0], undefined, declares no task'],
  [{ tasks: [[one]] }, 'spread this list'],
  [{ tasks: [task({ taskId: 'a' })] }, 'needs a function'],
  [{ tasks: [task('* * * * *', nothing)] }, 'must be an object'],
  [{ tasks: [task({ taskId: 'a', handler: 'b' }, nothing)] }, 'only for tasks made through the API'],
  [{ tasks: Array.from({ length: 200_001 }, () => one) }, 'may declare 200000 tasks'],
  [{ tasks: [task({ taskId: 'a', every: 1 }, nothing)], enabled: false }, 'fixedRate'],
])('case %#: startWorker rejects with the cause', async (options, message) => {
  const server = await scriptedServer();
  await expect(
    startWorker({ app: 'shop', server: server.url, token: TOKEN, tasks: [one], ...options }),
  ).rejects.toThrow(message);
});

test('definitions that do not fit a frame are refused at the start', async () => {
  const tasks = Array.from({ length: 270 }, (_, n) => task({ taskId: `${n}`, params: 'x'.repeat(250_000) }, nothing));
  await expect(workerOn(await scriptedServer(), {}, { tasks })).rejects.toThrow('the limit is 67108864');
});

test('the server and token come from the environment, and defaults yield to a task', async () => {
  const server = await scriptedServer();
  vi.stubEnv('BELFRY_URL', server.url);
  vi.stubEnv('BELFRY_TOKEN', `${TOKEN}\r\n`);
  const tasks = [one, task({ taskId: 'b', cron: '* * * * *', retries: 0, timeout: undefined }, nothing)];
  await workerOn(
    server,
    {},
    { server: undefined, token: undefined, tasks, defaults: { fixedRate: '1s', retries: 3, timeout: '1m' } },
  );
  expect((await server.next('manifest')).tasks).toEqual([
    { taskId: 'a', fixedRate: '1s', timeout: '1m', retries: 3 },
    { taskId: 'b', cron: '* * * * *', timeout: '1m', retries: 0 },
  ]);
});

test('a disabled worker starts nothing', async () => {
  const start = vi.fn();
  const worker = await startWorker({ app: 'shop', tasks: [one], coordinator: { start }, enabled: false });
  await worker.ready;
  await worker.stop();
  expect(worker.status).toBe('disabled');
  expect(start).not.toHaveBeenCalled();
});

test('the default logger holds back a flood, and says so', () => {
  const error = vi.spyOn(console, 'error').mockImplementation(nothing);
  const warn = vi.spyOn(console, 'warn').mockImplementation(nothing);
  const logger = consoleLogger();
  for (let n = 0; n < 1000; n++) logger.error('failed');
  expect(error).toHaveBeenCalledTimes(100);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('not printed')]]);
});
