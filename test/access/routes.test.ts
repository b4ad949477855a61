// The routes are found as the server adds them, so a new one is tried here without being listed.
import { expect, test } from 'vitest';
import { startTestServer } from '../support/belfry';
import { caller, makeToken, onFastify, startAndDiscover, startApp, withToken } from './support';

const ROLES = ['viewer', 'operator', 'admin', 'worker'];
const ALLOWED = {
  viewer: ['viewer', 'operator', 'admin'],
  operator: ['operator', 'admin'],
  admin: ['admin'],
  worker: ['worker', 'admin'],
};

function pathOf(url: string, things?: Awaited<ReturnType<typeof startApp>>) {
  const known = !things
    ? url
    : url
        .replace(':taskId', things.taskId)
        .replace('/runs/:id', `/runs/${things.runId}`)
        .replace('/workers/:id', `/workers/${encodeURIComponent(things.workerId)}`);
  return `/${known.replace(/:\w+|\*/g, '1')}`;
}

const bodyFor = (method: string) => (['POST', 'PUT', 'PATCH'].includes(method) ? {} : undefined);

test('every route answers every role as it declares', async () => {
  const { server, guarded } = await startAndDiscover();
  const { url } = server;
  const wrong: string[] = [];
  for (const [who, call] of Object.entries({ nobody: caller(url), stranger: withToken(url, 'bfy_unknown') })) {
    for (const route of guarded) {
      const { status } = await call(route.method, pathOf(route.url), bodyFor(route.method));
      if (status !== 401) wrong.push(`${route.name} gave ${who} ${status}`);
    }
  }
  for (const role of ROLES) {
    for (const apps of [undefined, ['shop']]) {
      const call = withToken(url, (await makeToken(url, role, apps)).token);
      for (const { method, url: pattern, name, access } of guarded) {
        const allowed =
          (ALLOWED[access.role].includes(role) || (role === 'worker' && access.workers)) &&
          !(apps && access.scope === 'installation');
        const { status } = await call(method, pathOf(pattern), bodyFor(method));
        if (allowed ? status === 401 || status === 403 || status >= 500 : status !== 403)
          wrong.push(`${name} gave ${role} of ${apps ?? 'every app'} ${status}`);
      }
    }
  }
  expect(wrong).toEqual([]);
});

test('no route declares less than its kind needs', async () => {
  const { routes, guarded } = await startAndDiscover();
  const names = (some: typeof routes) => some.map(({ name }) => name);
  const inApi = routes.filter(({ url }) => url.startsWith('/api/v1/') && !url.startsWith('/api/v1/session'));
  const changes = inApi.filter(({ method }) => method !== 'GET' && method !== 'HEAD');

  expect(names(inApi.filter(({ access }) => access === 'open'))).toEqual([]);
  // A preview takes a body and stores nothing.
  expect(names(changes.filter(({ access, url }) => access.role === 'viewer' && !url.includes('preview')))).toEqual([]);
  expect(names(inApi.filter(({ url, access }) => /\/(users|tokens)/.test(url) && access.role !== 'admin'))).toEqual([]);
  expect(names(guarded.filter(({ url, access }) => access.workers && !/\/runs|trigger|cancel/.test(url)))).toEqual([]);
});

test('no route shows or changes anything of another app', async () => {
  const { server, guarded } = await startAndDiscover();
  const own = await startApp(server, 'shop');
  const other = await startApp(server, 'payroll');
  const admin = withToken(server.url);
  const tokens = await Promise.all(ROLES.map((role) => makeToken(server.url, role, ['shop'])));
  await makeToken(server.url, 'viewer', ['shop', 'payroll']);
  const trail = (await admin('GET', '/audit?app=payroll')).body;

  const wrong: string[] = [];
  for (const [index, { token }] of tokens.entries()) {
    const call = withToken(server.url, token);
    for (const { method, url, name } of guarded) {
      const who = `${name} for ${ROLES[index]}`;
      if (pathOf(url, other) !== pathOf(url)) {
        const body = method === 'PUT' ? { app: 'shop' } : bodyFor(method);
        const { status, text } = await call(method, pathOf(url, other), body);
        const said = text.replaceAll(other.taskId, '').replaceAll(other.workerId, '');
        if (status < 400 || said.includes('payroll')) wrong.push(`${who}: ${status} ${text}`);
      }
      if (method !== 'GET') continue;
      for (const query of ['', '?app=payroll', '?taskId=payroll.job']) {
        const { status, text } = await call(method, pathOf(url, own) + query);
        if (status < 400 && text.includes('payroll')) wrong.push(`${who}${query}: ${text}`);
      }
    }
  }
  expect(wrong).toEqual([]);
  expect((await admin('GET', '/audit?app=payroll')).body).toEqual(trail);
});

test('a route that declares no access keeps the server from starting', async () => {
  onFastify((fastify) =>
    fastify.addHook('onRoute', ({ url }) => {
      if (url === '/healthz') fastify.get('/forgotten', () => 'open to all');
    }),
  );
  await expect(startTestServer('sqlite')).rejects.toThrow('GET /forgotten declares no access');
});
