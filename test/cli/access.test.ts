import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { caller, logIn, PASSWORD, withToken } from '../access/support';
import { startTestServer } from '../support/belfry';
import { databases } from '../support/databases';
import { query } from '../support/query';
import { belfryAt, startBelfry } from './support';

describe.each(databases)('on %s', (kind) => {
  test('a lost password is reset from the host, with no token, and that lifts the throttle', async () => {
    const { url, database, client } = await startTestServer(kind);
    const reset = () => startBelfry(['user', 'reset-password', '--database', database]).ended;
    const first = (await reset()).out.trim();
    const earlier = await logIn(url, 'admin', first);
    await client.users.patch('admin', { role: 'viewer', apps: ['shop'] });
    await query(database, 'update belfry_login_tries set tries = 1000');
    expect((await caller(url)('POST', '/session', { name: 'admin', password: first })).status).toBe(429);

    const { session } = await logIn(url, 'admin', (await reset()).out.trim());
    expect(session).toMatchObject({ role: 'admin', apps: null });
    expect((await earlier('GET', '/tasks')).status).toBe(401);
    const { items } = await client.audit.list({ action: 'user.password' });
    expect(items.map(({ actor }) => actor.kind)).toEqual(['host', 'host']);
  });
});

test('a reset at the wrong place, or of the wrong user, says so and makes nothing', async () => {
  const { database, client } = await startTestServer('sqlite');
  const reset = (...args: string[]) => startBelfry(['user', 'reset-password', ...args]).ended;
  expect(await reset('--database', `${database}x`)).toMatchObject({
    code: 1,
    out: '',
    err: expect.stringContaining('No Belfry has run on'),
  });
  expect(existsSync(`${database.slice('sqlite:'.length)}x`)).toBe(false);
  expect(await reset('ana', '--database', database)).toMatchObject({
    code: 1,
    out: '',
    err: expect.stringContaining('no user "ana"'),
  });
  expect((await client.users.list()).items).toEqual([]);
});

test('users are added, changed and removed', async () => {
  const { url } = await startTestServer('sqlite');
  const belfry = belfryAt(url);
  const args = ['user', 'create', 'ana', '--role', 'viewer', '--app', 'b, a', '--app', 'c', '--password-stdin'];
  const made = await startBelfry(args, { env: belfry.env, input: `\uFEFF${PASSWORD}\r\n` }).ended;
  expect(made).toMatchObject({ code: 0, out: '' });
  expect((await logIn(url, 'ana')).session).toMatchObject({ role: 'viewer', apps: ['a', 'b', 'c'] });
  await belfry.json('user', 'update', 'ana', '--role', 'operator', '--all-apps');
  expect((await belfry('user')).out).toMatch(/ana +operator +\(all\)/);
  await logIn(url, 'ana', (await belfry.json('user', 'reset-password', 'ana')).password);
  await belfry.json('user', 'delete', 'ana');
  expect((await belfry.json('user', 'list')).items).toEqual([]);
});

test('a token is printed alone, rotated and revoked', async () => {
  const { url } = await startTestServer('sqlite');
  const belfry = belfryAt(url);
  const works = async (token: string) => (await withToken(url, token)('GET', '/runs')).status === 200;
  expect((await belfry('token', 'create', 'ci', '--role', 'worker', '--app', '')).code).toBe(1);
  const old = (await belfry('token', 'create', 'ci', '--role', 'worker', '--app', 'shop')).out.trim();
  const [{ id }] = (await belfry.json('token')).items;
  const next = await belfry.json('token', 'rotate', id);
  expect(next).toMatchObject({ name: 'ci', role: 'worker', apps: ['shop'] });
  expect([await works(old), await works(next.token)]).toEqual([true, true]);
  await belfry.json('token', 'revoke', id);
  expect([await works(old), await works(next.token)]).toEqual([false, true]);

  const refused = await startBelfry(['runs'], { env: { ...belfry.env, BELFRY_TOKEN: old } }).ended;
  expect(refused).toMatchObject({ code: 1, err: expect.stringContaining('does not know the token in BELFRY_TOKEN') });
  expect(refused.err).not.toContain(old);
});
