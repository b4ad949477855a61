import { describe, expect, test } from 'vitest';
import { guardedLookup } from '../../dist/executors/guarded-lookup.js';
import { task } from '../../dist/index.js';
import { checkDeclaration, checkDefinition } from '../../dist/task/check.js';
import { makeToken, withToken } from '../access/support';
import { startTestServer, startTestWorker, triggerUntil } from '../support/belfry';
import { startReceiver } from './receiver';

// On the functions alone: nothing here resolves a name or opens a connection.
describe('link-local addresses', () => {
  const check = (host: string) => () => checkDefinition({ taskId: 't', http: { url: `http://${host}/` } });
  const resolving = (...addresses: string[]) =>
    new Promise((resolve, reject) =>
      guardedLookup(async () => addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 })))(
        'name.test',
        { all: true },
        (error, found) => (error ? reject(error) : resolve(found)),
      ),
    );

  test.each([
    '169.254.0.7',
    '0xa9fe0007',
    '2851995655',
    '0251.0376.0.7',
    '[fe80::1]',
    '[::ffff:169.254.0.7]',
    '[64:ff9b::a9fe:7]',
  ])('%s is refused in a URL', (host) => expect(check(host)).toThrow(/link-local/));

  test('are refused as executor addresses', () => {
    const xxlJob = { jobId: 1, addresses: ['http://169.254.0.7:9999/'] };
    expect(() => checkDefinition({ taskId: 't', handler: 'h', xxlJob })).toThrow(/link-local/);
  });

  test('are refused among the answers for a name, and private addresses are not', async () => {
    await expect(resolving('10.0.0.5', '169.254.0.7')).rejects.toThrow(/169.254.0.7 is a link-local/);
    await expect(resolving('fe80::1%eth0')).rejects.toThrow(/link-local/);
    await expect(resolving('10.0.0.5', '169.255.0.1', 'fd12::1')).resolves.toHaveLength(3);
    expect(check('10.0.0.5')).not.toThrow();
  });
});

const url = 'https://billing.test/run';

test.each([
  [{ http: url }, /must be like/],
  [{ http: { url: 'billing.test/run' } }, /must begin with http/],
  [{ http: { url: 'https://ann:hush@billing.test/' } }, /Authorization header/],
  [{ http: { url, methd: 'GET' } }, /did you mean "method"/],
  [{ http: { url, method: 'get', body: {} } }, /cannot go with GET/],
  [{ http: { url, headers: { A: 'hush\r\nB: c' } } }, /one line/],
  [{ http: { url, headers: { 'A: hush': '' } } }, /name that no header can have/],
  [{ http: { url, headers: { 'Webhook-Id': 'hush' } } }, /set by Belfry/],
  [{ http: { url }, handler: 'h' }, /keep one/],
  [{ xxlJob: { jobId: 1 } }, /"handler": is required/],
  [{ xxlJob: { jobId: 2 ** 31 }, handler: 'h' }, /whole number/],
  [{ xxlJob: { jobId: 1, glueType: 'GLUE_SHELL' } }, /both/],
])('%j is refused, and no secret repeated', (options, message) => {
  const check = () => checkDefinition({ taskId: 't', ...options });
  expect(check).toThrow(message);
  expect(check).not.toThrow(/hush/);
});

test("workers' code cannot declare them, nor can its tasks be turned into them", async () => {
  const server = await startTestServer('sqlite');
  const tasks = [task({ taskId: 't', http: { url } }, () => {})];
  await expect(startTestWorker({ server: server.url, tasks })).rejects.toThrow(
    /"http": is only for tasks made through/,
  );
  expect(() => checkDeclaration({ taskId: 't', handler: 'h', xxlJob: { jobId: 1 } })).toThrow(/"xxlJob": is only/);
  await server.worker([task({ taskId: 't' }, () => {})]);
  await expect(server.client.tasks.patch('t', { http: { url: server.url } })).rejects.toThrow(/defined in code/);
});

test('only administrators choose URLs, source and addresses, and nobody is shown a header value', async () => {
  const server = await startTestServer('sqlite');
  const receiver = await startReceiver();
  const admin = withToken(server.url);
  const operator = withToken(server.url, (await makeToken(server.url, 'operator')).token);
  const http = { url: receiver.url, headers: { Authorization: 'hush' } };
  const put = async (as: typeof admin, options: object) =>
    (await as('PUT', '/tasks/t', { app: 'shop', ...options })).status;

  expect(await put(operator, { http })).toBe(403);
  expect(await put(operator, { xxlJob: { jobId: 1, glueType: 'GLUE_SHELL', glueSource: 'true' } })).toBe(403);
  expect(await put(operator, { handler: 'h', xxlJob: { jobId: 1, addresses: [receiver.url] } })).toBe(403);
  expect(await put(operator, { handler: 'h', xxlJob: { jobId: 1 } })).toBe(201);
  expect(await put(admin, { http })).toBe(200);
  expect((await operator('GET', '/apps/shop/http-secret')).status).toBe(403);

  const shown = (await operator('GET', '/tasks/t')).body.http;
  expect(shown.headers).toEqual({ Authorization: '[hidden]' });
  expect((await operator('PATCH', '/tasks/t', { http: { ...shown, url: `${receiver.url}/other` } })).status).toBe(403);
  expect(await put(admin, { http: { ...shown, url: `http://localhost:${receiver.port}` } })).toBe(400);
  expect(await put(operator, { http: shown, retries: 2 })).toBe(200);
  const patched = await admin('PATCH', '/tasks/t', { http: { ...shown, method: 'PUT' } });
  await triggerUntil(server.client, 't', 'succeeded');
  expect(receiver.requests).toMatchObject([{ method: 'PUT', headers: { authorization: 'hush' } }]);
  for (const { text } of [patched, await admin('GET', '/tasks'), await admin('GET', '/audit')])
    expect(text).not.toContain('hush');
});
