import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { runReaches, startTestServer, TOKEN } from '../support/belfry';
import { createScratch } from '../support/scratch';
import { CLOSED, compileNestApp, DRAINED, NEST_VERSIONS, startNestApp } from './project';

describe.each(NEST_VERSIONS)('Nest %s', (major, nest) => {
  const scratch = createScratch('nest');
  beforeAll(() => compileNestApp(scratch.path, major, nest));
  afterAll(() => scratch.remove());

  async function startApp(variant) {
    const server = await startTestServer('sqlite');
    const variables = { APP: 'shop', BELFRY_URL: server.url, BELFRY_TOKEN: TOKEN, DATABASE: server.database };
    return { ...server, app: startNestApp(scratch.path, variant, variables) };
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
