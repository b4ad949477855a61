// The server against a scripted worker, for the races that a real worker cannot be made to lose on purpose.
import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { task } from '../../dist/index.js';
import { PROTOCOL_VERSION, WORKER_PATH } from '../../dist/protocol/messages.js';
import { runsReach } from '../chains/support';
import { runReaches, startTestServer, TOKEN, triggerUntil } from '../support/belfry';
import { databases } from '../support/databases';
import { waitFor } from '../support/wait';

async function connect(url: string, hello: object = {}, tasks: object[] = [{ taskId: 'job', overlap: 'allow' }]) {
  // Unlike a real worker it tries only once, and a server on a loaded machine may be late with its lease.
  await waitFor(async () => (await fetch(`${url}/readyz`)).ok);
  const socket = new WebSocket(url + WORKER_PATH, { headers: { authorization: `Bearer ${TOKEN}` } });
  const send = (message: object) => socket.send(JSON.stringify(message));
  const received: any[] = [];
  socket.on('message', (data) => {
    const message = JSON.parse(String(data));
    if (message.type === 'describe') send({ type: 'manifest', tasks });
    if (message.type === 'ping') send(message);
    received.push(message);
  });
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  const closed = once(socket, 'close');
  const self = {
    workerId: 'scripted',
    connection: 1,
    app: 'shop',
    version: null,
    labels: {},
    canary: false,
    concurrency: null,
  };
  send({
    type: 'hello',
    protocol: PROTOCOL_VERSION,
    ...self,
    draining: false,
    clock: 0,
    manifest: 'a'.repeat(64),
    accepted: [],
    ...hello,
  });

  const all = (type: string) => received.filter((message) => message.type === type);
  /** The runs that it has been told to start, as `id/attempt`. */
  function released(): string[] {
    const staged = new Map(
      all('stage').flatMap(({ runs }) => runs.map((run: unknown[]) => [run[0], `${run[1]}/${run[5]}`])),
    );
    return all('go').flatMap(({ tickets }) => tickets.map((ticket: number) => staged.get(ticket)));
  }
  const succeed = (id: string, value: string, batch = 1) =>
    send({
      type: 'results',
      batch,
      results: [[id, 1, 'succeeded', Date.now(), 1, JSON.stringify(value), null, true]],
      logs: [],
      progress: [],
    });
  return { socket, send, closed, released, succeed, heard: (type: string) => waitFor(() => all(type)[0]) };
}

describe.each(databases)('on %s', (kind) => {
  test('on reconnecting, what the worker accepted stays its own and the rest is staged again; an old hello displaces nothing', async () => {
    const a = await startTestServer(kind);
    const b = await startTestServer(kind, { database: a.database });
    const first = await connect(a.url);
    await first.heard('welcome');
    const [[accepted], [unread]] = [
      (await a.client.tasks.trigger('job')).runIds,
      (await a.client.tasks.trigger('job')).runIds,
    ];
    await waitFor(() => first.released().length === 2);

    // The first socket stays open, as it would seem to a server whose link has gone silent.
    const second = await connect(b.url, { connection: 3, accepted: [[accepted, 1, 'job', 0, Date.now(), 'going']] });
    await waitFor(() => second.released().length > 0);
    await first.closed;
    await (
      await connect(a.url, { connection: 2 })
    ).closed;

    second.succeed(accepted, 'first');
    second.succeed(accepted, 'again', 2);
    second.succeed(unread, 'moved', 3);
    expect(await runReaches(a.client, unread, 'succeeded')).toMatchObject({ attempt: 1, result: 'moved' });
    expect(await a.client.runs.get(accepted)).toMatchObject({ status: 'succeeded', result: 'first' });
    expect(second.released()).toEqual([`${unread}/1`]);
  });

  test('a late result replaces lost, unless a newer attempt exists', async () => {
    const { url, client } = await startTestServer(kind);
    const first = await connect(url);
    await first.heard('welcome');
    await client.tasks.put('retried', { app: 'shop', handler: 'job', retries: 1, backoff: { initial: '1h' } });
    const ids = [...(await client.tasks.trigger('job')).runIds, ...(await client.tasks.trigger('retried')).runIds];
    await waitFor(() => first.released().length === 2);
    first.socket.terminate();
    expect((await runReaches(client, ids[0], 'lost')).reason).toContain('worker');

    const second = await connect(url, {
      connection: 2,
      accepted: ids.map((id) => [id, 1, 'job', 0, Date.now(), 'settled']),
    });
    await second.heard('welcome');
    second.succeed(ids[1], 'late');
    second.succeed(ids[0], 'late', 2);
    expect(await runReaches(client, ids[0], 'succeeded')).toMatchObject({ result: 'late', reason: null });
    expect((await client.runs.get(ids[1])).attempts.map(({ status }) => status)).toEqual(['lost', 'pending']);
  });

  test('a late result that replaces lost releases the dependants that were skipped, once', async () => {
    const { url, client, worker } = await startTestServer(kind);
    const ledger: unknown[] = [];
    const dependants = [
      task({ taskId: 'report', dependsOn: ['job'] }, ({ inputs }) => ledger.push(inputs)),
      task({ taskId: 'mail', dependsOn: ['report'] }, ({ inputs }) => ledger.push(inputs)),
    ];
    await worker(dependants, { app: 'reports' });
    const first = await connect(url);
    await first.heard('welcome');
    const [id] = (await client.tasks.trigger('job')).runIds;
    await waitFor(() => first.released().length === 1);
    first.socket.terminate();
    const [mail] = await runsReach(client, 'mail', 'skipped');
    expect((await runsReach(client, 'report', 'skipped'))[0].reason).toBe('its parent "job" was lost');

    const second = await connect(url, { connection: 2, accepted: [[id, 1, 'job', 0, Date.now(), 'settled']] });
    await second.heard('welcome');
    second.succeed(id, 'late');
    second.succeed(id, 'again', 2);
    await runReaches(client, mail.id, 'succeeded');
    expect(ledger).toEqual([{ job: ['late'] }, { report: [1] }]);
    expect((await client.runs.list({ app: 'reports' })).items).toHaveLength(2);
  });
});

test("a worker cannot end another worker's run", async () => {
  const { url, client } = await startTestServer('sqlite');
  const owner = await connect(url);
  await owner.heard('welcome');
  const { id } = await triggerUntil(client, 'job', 'running');
  const other = await connect(url, { workerId: 'other', accepted: [[id, 1, 'job', 0, Date.now(), 'settled']] });
  await other.heard('welcome');
  other.succeed(id, 'not mine');
  await other.heard('ack');
  expect((await client.runs.get(id)).status).toBe('running');
});

test('a worker that breaks the protocol is told why and cut off, and others are unharmed', async () => {
  const { url, client, worker } = await startTestServer('sqlite', { logLevel: 'silent' });
  await worker([task({ taskId: 'fine' }, () => 'ran')]);
  const refusal = async (connection: Awaited<ReturnType<typeof connect>>) => {
    await connection.closed;
    return (await connection.heard('refuse')).message;
  };
  expect(await refusal(await connect(url, { protocol: 99 }))).toContain('protocol 99');
  expect(await refusal(await connect(url, { app: 'a\0b' }))).toContain('malformed at app');
  expect(await refusal(await connect(url, {}, [{ taskId: 'job', cron: 'never' }]))).toContain('option "cron"');

  const messages = [
    'not json',
    'null',
    '{"type":"results","batch":1,"results":[["1",1,"maybe"]]}',
    '{"type":"manifest","tasks":[]}',
  ];
  for (const [index, text] of messages.entries()) {
    const connection = await connect(url, { workerId: `bad ${index}` });
    await connection.heard('welcome');
    connection.socket.send(text);
    expect(await refusal(connection)).toMatch(/malformed|out of turn/);
  }
  expect((await triggerUntil(client, 'fine', 'succeeded')).result).toBe('ran');
});
