import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { WebSocketServer } from 'ws';
import { startWorker, task } from '../../dist/index.js';
import { waitFor } from '../support/wait';

export const TOKEN = 'token-of-the-scripted-server';
/** The cluster's time in every `go`: far from the host's. */
export const NOW = 4_000_000_000_000;

/** A server that says only what a test tells it to, apart from the routine answers that `script` leaves on. */
export async function scriptedServer(overrides = {}) {
  const script = {
    welcome: true,
    ack: true,
    drained: true,
    farewell: true,
    ping: true,
    status: 0,
    refused: [],
    ...overrides,
  };
  const connections = [];
  const heartbeats = [];
  const paths = [];
  const received = [];
  let tickets = 0;

  const sockets = new WebSocketServer({ noServer: true });
  const http = createServer(async (request, response) => {
    heartbeats.push({
      path: request.url,
      authorization: request.headers.authorization,
      ...JSON.parse(await text(request)),
    });
    response.end();
  });
  const raw = new Set();
  http.on('upgrade', (request, socket, head) => {
    paths.push(request.url);
    raw.add(socket.on('error', () => {}));
    const status = request.headers.authorization === `Bearer ${TOKEN}` ? script.status : 401;
    if (status === 'hang') return;
    if (status) return void socket.end(`HTTP/1.1 ${status} No\r\nContent-Length: 0\r\n\r\n`);
    sockets.handleUpgrade(request, socket, head, accept);
  });

  function accept(socket) {
    const connection = {
      socket,
      hello: undefined,
      messages: [],
      closed: false,
      send: (message) => socket.send(JSON.stringify(message)),
    };
    const pinger = setInterval(() => script.ping && connection.send({ type: 'ping' }), 250);
    socket.on('error', () => {});
    socket.on('close', () => {
      connection.closed = true;
      clearInterval(pinger);
    });
    socket.on('message', (data) => {
      const message = JSON.parse(data);
      connection.messages.push(message);
      received.push(message);
      if (message.type === 'hello') {
        connection.hello = message;
        connections.push(connection);
      }
      const answer = {
        hello: script.welcome && { type: 'describe' },
        manifest: { type: 'welcome', refused: script.refused },
        results: script.ack && { type: 'ack', batch: message.batch },
        drain: script.drained && { type: 'drained' },
        bye: script.farewell && { type: 'farewell' },
      }[message.type];
      if (answer) connection.send(answer);
    });
  }

  await once(http.listen(0, '127.0.0.1'), 'listening');
  function close() {
    for (const socket of raw) socket.destroy();
    http.close();
  }
  onTestFinished(close);

  const server = {
    url: `http://127.0.0.1:${http.address().port}`,
    script,
    connections,
    heartbeats,
    paths,
    close,
    send: (message) => connections.at(-1).send(message),
    all: (type) => received.filter((message) => message.type === type),
    next: (type) => waitFor(() => server.all(type).at(-1), { message: `a ${type} message` }),
    /** The nth connection, from 1, once it has been welcomed. */
    connection: (n) =>
      waitFor(() => connections[n - 1]?.messages.some(({ type }) => type === 'manifest') && connections[n - 1]),
    stage(...runs) {
      const staged = runs.map(
        ({ taskId, runId = taskId, handler = null, attempt = 1, shard = 0, total = 1, ...rest }) => [
          ++tickets,
          runId,
          taskId,
          handler,
          NOW - 5,
          attempt,
          shard,
          total,
          rest.timeout ?? null,
          rest.params ?? null,
          rest.inputs ?? null,
        ],
      );
      server.send({ type: 'stage', runs: staged });
      return staged.map(([ticket]) => ticket);
    },
    go: (list) => server.send({ type: 'go', now: NOW, tickets: list }),
    run: (...runs) => server.go(server.stage(...runs)),
    results: () =>
      server.all('results').flatMap(({ results }) =>
        results.map(([runId, attempt, status, startedAt, durationMs, value, reason, settled]) => ({
          runId,
          attempt,
          status,
          startedAt,
          durationMs,
          value: value === null ? undefined : JSON.parse(value),
          reason,
          settled,
        })),
      ),
    result: (runId) =>
      waitFor(() => server.results().find((result) => result.runId === runId), { message: `the result of ${runId}` }),
    logs: () => server.all('results').flatMap(({ logs }) => logs),
  };
  return server;
}

/** A worker whose tasks are these handlers, by task id. What it logs is in `logged`. */
export async function workerOn(server, handlers, options = {}) {
  const logged = [];
  const at = (level) => (message) => void logged.push(`${level}: ${message}`);
  const worker = await startWorker({
    app: 'shop',
    server: server.url,
    token: TOKEN,
    handleSignals: false,
    drainTimeout: 100,
    logger: { info: at('info'), warn: at('warn'), error: at('error') },
    tasks: Object.entries(handlers).map(([taskId, handler]) => task({ taskId }, handler)),
    ...options,
  });
  onTestFinished(() => worker.stop());
  return Object.assign(worker, { logged });
}

export async function connected(handlers, options = {}, script = {}) {
  const server = await scriptedServer(script);
  const worker = await workerOn(server, handlers, options);
  await worker.ready;
  return { server, worker };
}

/** A handler that goes on until the test opens the gate, whatever its signal says. */
export function gate() {
  const runs = [];
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  onTestFinished(() => open());
  return {
    runs,
    open,
    handler: (run) => {
      runs.push(run);
      return opened;
    },
    entered: () => waitFor(() => runs[0]),
  };
}

export function untilAborted({ signal }) {
  return new Promise((_resolve, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
}
