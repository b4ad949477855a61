import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../support/ports';
import { runProgram, userEnvironment } from '../support/programs';
import { createScratch } from '../support/scratch';
import { MAIN, startBelfry } from './support';

const belfry = (...args: string[]) => startBelfry(args).ended;

test('cron shows the next times in the zone, and refuses what is ambiguous or unquoted', async () => {
  const args = [
    'cron',
    '0 0 9 * * ?',
    '--time-zone',
    'Europe/Berlin',
    '--after',
    '2030-03-30T00:00:00Z',
    '--count',
    '2',
  ];
  expect((await belfry(...args)).out).toContain(
    'At 09:00 (read as quartz, in Europe/Berlin)\nSat 2030-03-30 09:00:00 GMT+01:00\nSun 2030-03-31 09:00:00 GMT+02:00\n',
  );
  expect(JSON.parse((await belfry(...args, '--json')).out).times).toEqual([
    '2030-03-30T08:00:00.000Z',
    '2030-03-31T07:00:00.000Z',
  ]);
  expect(await belfry('cron', '0 0 9 ? * 2')).toMatchObject({ code: 1, err: expect.stringMatching(/MON[^]*TUE/i) });
  expect(await belfry('cron', '0', '9', 'README.md')).toMatchObject({
    code: 1,
    err: expect.stringContaining('in quotes'),
  });
});

test('a missing token, a bad URL and a server that is down are each named', async () => {
  const url = `http://127.0.0.1:${await freePort()}`;
  for (const [env, message] of [
    [{ BELFRY_URL: url }, 'There is no token. Set BELFRY_TOKEN.'],
    [{ BELFRY_URL: 'belfry:7300', BELFRY_TOKEN: 't' }, 'belfry: BELFRY_URL: "belfry:7300" is not an http(s)'],
    [{ BELFRY_URL: url, BELFRY_TOKEN: 't' }, 'Start a server with "belfry server"'],
  ] as const) {
    expect(await startBelfry(['tasks'], { env }).ended).toEqual({
      code: 1,
      out: '',
      err: expect.stringContaining(message),
    });
  }
  expect((await belfry('pause')).err).toContain('Say which tasks to pause');
  expect((await belfry('server', '--trust-proxy', 'true')).err).toContain('addresses or ranges of your proxies');
});

test('the local credentials file serves the default local URL, and no other', async () => {
  const scratch = createScratch('cli');
  onTestFinished(scratch.remove);
  mkdirSync(join(scratch.path, 'belfry-data'));
  writeFileSync(join(scratch.path, 'belfry-data/credentials.json'), '\uFEFF{ "adminToken": "from-the-file" }\r\n');
  // Asked of the function, since the default port is not this test's to use.
  const script = `console.log(require(${JSON.stringify(join(MAIN, '../connect.js'))}).address().token)`;
  const tokenFor = (env) =>
    runProgram(process.execPath, ['-e', script], { cwd: scratch.path, env: userEnvironment(env) });
  expect(await tokenFor({})).toBe('from-the-file\n');
  expect(await tokenFor({ BELFRY_URL: 'http://localhost:7300/' })).toBe('from-the-file\n');
  expect(await tokenFor({ BELFRY_TOKEN: 'given' })).toBe('given\n');
  await expect(tokenFor({ BELFRY_URL: 'https://belfry.example' })).rejects.toThrow('There is no token');
});

test('starting loads no library but the argument parser', async () => {
  const script = `process.on('exit', () => console.log(Object.keys(require.cache).join('\\n')));
    process.argv.push('--version'); require(${JSON.stringify(MAIN)})`;
  const loaded = await runProgram(process.execPath, ['-e', script]);
  expect(new Set(loaded.match(/(?<=node_modules\/)[^/]+/g))).toEqual(new Set(['commander']));
});
