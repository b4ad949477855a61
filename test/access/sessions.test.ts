import { readFileSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { startTestServer, TOKEN } from '../support/belfry';
import { databases } from '../support/databases';
import { query } from '../support/query';
import { addAndLogIn, caller, logIn, PASSWORD, withToken } from './support';

const NEW_PASSWORD = 'another long password';

describe.each(databases)('on %s', (kind) => {
  test('a session holds on every server, follows its user, and ends with logout or removal', async () => {
    const server = await startTestServer(kind);
    const second = await startTestServer(kind, { database: server.database });
    const ana = await addAndLogIn(server, 'Ana', 'viewer', ['shop']);
    const elsewhere = caller(second.url, { cookie: ana.cookie });
    expect((await elsewhere('GET', '/session')).body).toEqual({
      kind: 'user',
      name: 'ana',
      role: 'viewer',
      apps: ['shop'],
      csrfToken: ana.session.csrfToken,
    });

    await server.client.users.patch('ana', { role: 'operator', apps: null });
    expect((await elsewhere('GET', '/session')).body).toMatchObject({ role: 'operator', apps: null });
    const phone = await logIn(server.url, 'ANA ');
    expect((await ana('DELETE', '/session')).headers.get('set-cookie')).toContain('Max-Age=0');
    expect((await elsewhere('GET', '/tasks')).body).toMatchObject({
      status: 401,
      detail: 'The session has ended. Log in again.',
    });
    expect((await phone('GET', '/tasks')).status).toBe(200);

    await server.client.users.delete('ana');
    await server.client.users.create({ name: 'ana', password: PASSWORD, role: 'admin' });
    expect((await phone('GET', '/tasks')).status).toBe(401);
  });

  test('wrong passwords are limited across servers, also when sent together, until the time is up', async () => {
    const server = await startTestServer(kind, { trustProxy: '127.0.0.1' });
    const urls = [server.url, (await startTestServer(kind, { database: server.database })).url];
    await server.client.users.create({ name: 'ana', password: PASSWORD, role: 'viewer' });
    const tries = await Promise.all(
      Array.from({ length: 14 }, (_, index) =>
        caller(urls[index % 2])('POST', '/session', { name: 'ana', password: 'no' }),
      ),
    );
    expect(tries.map(({ status }) => status).sort()).toEqual([...Array(10).fill(401), ...Array(4).fill(429)]);

    const right = { name: 'ana', password: PASSWORD };
    const refused = await caller(urls[0])('POST', '/session', right);
    expect(refused.body).toMatchObject({ status: 429, detail: expect.stringContaining('Try again in') });
    expect(Number(refused.headers.get('retry-after'))).toBeGreaterThan(600);
    // Only the first server believes the header.
    const fromHome = { 'x-forwarded-for': '192.0.2.7' };
    expect((await caller(urls[1], fromHome)('POST', '/session', right)).status).toBe(429);
    expect((await caller(urls[0], fromHome)('POST', '/session', right)).status).toBe(200);

    await query(server.database, 'update belfry_login_tries set until = 1');
    expect((await caller(urls[1])('POST', '/session', right)).status).toBe(200);
  });
});

test('the cookie is out of reach of scripts and other sites, and a change needs the CSRF token', async () => {
  const server = await startTestServer('sqlite');
  const ana = await addAndLogIn(server, 'ana', 'admin');
  const login = { name: 'ana', password: PASSWORD };
  const cookieFor = async (headers) =>
    (await caller(server.url, headers)('POST', '/session', login)).headers.get('set-cookie');
  expect(await cookieFor({})).toMatch(/; HttpOnly; SameSite=Strict$/);
  expect(await cookieFor({ origin: 'https://belfry.example' })).toContain('; Secure');

  const other = await logIn(server.url, 'ana');
  for (const headers of [{}, { 'x-csrf-token': other.session.csrfToken }] as Record<string, string>[]) {
    const reply = await caller(server.url, { cookie: ana.cookie, ...headers })('PUT', '/tasks/job', { app: 'shop' });
    expect(reply.body).toMatchObject({ status: 403, detail: expect.stringContaining('csrfToken') });
  }
  expect((await server.client.tasks.list()).items).toEqual([]);
  expect((await ana('PUT', '/tasks/job', { app: 'shop' }, { authorization: 'Basic Zm9yOnByb3h5' })).status).toBe(201);
  expect((await caller(server.url)('POST', '/session', login, { 'content-type': 'text/plain' })).status).toBe(400);

  await query(server.database, 'update belfry_sessions set expires_at = 1');
  expect((await ana('GET', '/tasks')).status).toBe(401);
});

test("a password change keeps this session and ends the others; an administrator's ends all", async () => {
  const server = await startTestServer('sqlite');
  const ana = await addAndLogIn(server, 'ana', 'viewer');
  const other = await logIn(server.url, 'ana');
  const change = (currentPassword, newPassword) => ana('POST', '/session/password', { currentPassword, newPassword });
  expect((await change('not it', NEW_PASSWORD)).body.detail).toBe('The current password is wrong');
  expect((await change(PASSWORD, 'short')).body.detail).toBe('A password has 12 to 256 characters');
  expect((await change(PASSWORD, NEW_PASSWORD)).status).toBe(204);

  expect([(await ana('GET', '/tasks')).status, (await other('GET', '/tasks')).status]).toEqual([200, 401]);
  await expect(logIn(server.url, 'ana')).rejects.toThrow('401 The name or the password is wrong');
  await expect(logIn(server.url, 'nobody')).rejects.toThrow('401 The name or the password is wrong');
  await logIn(server.url, 'ana', NEW_PASSWORD);
  await server.client.users.patch('ana', { password: 'caf\u00e9 au lait, merci' });
  expect((await ana('GET', '/tasks')).status).toBe(401);
  await logIn(server.url, 'ana', 'cafe\u0301 au lait, merci');
});

test('the first start makes an administrator, whose secrets are in a private file and nowhere else', async () => {
  const { url, credentials, database } = await startTestServer('sqlite', { adminToken: undefined });
  expect(statSync(credentials!.file).mode & 0o777).toBe(0o600);
  const { adminUser, adminPassword, adminToken, workerToken } = JSON.parse(readFileSync(credentials!.file, 'utf8'));
  const admin = await logIn(url, adminUser, adminPassword);
  expect(admin.session).toMatchObject({ kind: 'user', role: 'admin', apps: null });
  expect((await withToken(url, adminToken)('GET', '/users')).body.items).toMatchObject([{ name: 'admin' }]);

  const seen = JSON.stringify([
    await Promise.all(
      ['users', 'tokens', 'sessions', 'audit'].map((name) => query(database, `select * from belfry_${name}`)),
    ),
    await Promise.all(['/users', '/tokens', '/audit'].map(async (path) => (await admin('GET', path)).text)),
  ]);
  for (const secret of [adminPassword, adminToken, workerToken, admin.cookie.split('=')[1]])
    expect(seen).not.toContain(secret);
  expect((await admin('GET', '/users')).text).not.toContain('scrypt');
});

test('BELFRY_ADMIN_TOKEN logs in as admin, for as long as it is the token', async () => {
  const { url, database } = await startTestServer('sqlite');
  await expect(logIn(url, 'admin')).rejects.toThrow('with BELFRY_ADMIN_TOKEN as the password');
  const admin = await logIn(url, 'admin', TOKEN);
  expect((await admin('POST', '/users', { name: 'ana', password: PASSWORD, role: 'admin' })).status).toBe(201);

  const next = await startTestServer('sqlite', { database, adminToken: 'the-token-that-replaced-it' });
  expect((await caller(next.url, { cookie: admin.cookie })('GET', '/tasks')).status).toBe(401);
});
