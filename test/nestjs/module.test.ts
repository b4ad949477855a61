import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { runReaches, startTestServer, TOKEN } from '../support/belfry';
import { startProgram, userEnvironment } from '../support/programs';
import { createScratch } from '../support/scratch';
import { compileProject } from '../worker/compile';

const DRAINED = ['bootstrapped while connecting', 'ready', 'going', 'draining', 'done'];
const CLOSED = ['root closed', 'billing closed', 'database closed'];

describe.each([
  ['11', 'node_modules/@nestjs'],
  ['12', 'test/nestjs/nest12/node_modules/@nestjs'],
])('Nest %s', (major, nest) => {
  const scratch = createScratch('nest');
  beforeAll(async () => {
    expect(JSON.parse(readFileSync(join(nest, 'core/package.json'), 'utf8')).version.split('.')[0]).toBe(major);
    await compileProject(
      scratch.path,
      { 'app.ts': readFileSync('test/nestjs/app.ts', 'utf8') },
      { experimentalDecorators: true, emitDecoratorMetadata: true },
      { '@nestjs': nest, 'reflect-metadata': 'node_modules/reflect-metadata' },
    );
  });
  afterAll(() => scratch.remove());

  async function startApp(variant) {
    const server = await startTestServer('sqlite');
    const env = userEnvironment({
      APP: 'shop',
      BELFRY_URL: server.url,
      BELFRY_TOKEN: TOKEN,
      DATABASE: server.database,
      NODE_NO_WARNINGS: '1',
      NODE_PATH: resolve('node_modules'),
    });
    return { ...server, app: startProgram(process.execPath, [join(scratch.path, 'app.js'), variant], { env }) };
  }

  test.each([
    ['app.close()', 'close', 'SIGUSR2', 0, [...DRAINED, ...CLOSED]],
    ['a signal, with shutdown hooks', 'hooks', 'SIGTERM', 'SIGTERM', [...DRAINED, ...CLOSED]],
    ['a signal, in embedded mode', 'embedded', 'SIGTERM', 'SIGTERM', [...DRAINED, ...CLOSED]],
    ['a signal, without them', 'plain', 'SIGTERM', 'SIGTERM', DRAINED],
  ])('finds every task, and drains before providers close on %s', async (_name, variant, signal, end, lines) => {
    const { app, client } = await startApp(variant);
    await app.printed(/ready/);
    const { items } = await client.tasks.list();
    expect(items.map(({ taskId }) => taskId).toSorted()).toEqual(['shop.controller', 'shop.slow', 'shop.value']);
    const { runIds } = await client.tasks.trigger('shop.slow');
    await app.printed(/going/);
    app.child.kill(signal);
    expect(await app.ended).toBe(end);
    expect(app.output().trim().split('\n')).toEqual(lines);
    expect((await runReaches(client, runIds[0], 'succeeded')).result).toEqual({ open: true });
  });

  test.each([
    ['request', 'Task "scoped" is a method of NeedsSession in AppModule, which is request-scoped'],
    ['transient', 'Task "transient" is a method of Transient in AppModule, which is transient'],
    ['twice', 'another module provides that class too'],
    ['definition', 'Task "mistaken", option "fixedRate"'],
  ])('the fault "%s" fails the bootstrap with its cause', async (variant, message) => {
    const { app } = await startApp(variant);
    expect(await app.ended).toBe(1);
    expect(app.output()).toContain(message);
  });
});
