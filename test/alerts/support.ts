import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Client, WebhookBody } from '../../dist/index.js';
import { waitFor } from '../support/wait';

export const SECRET = `whsec_${Buffer.from('the signing key of the tests').toString('base64')}`;

export interface Received {
  url: URL;
  headers: IncomingHttpHeaders;
  raw: string;
  body: any;
  answered: boolean;
}

/** An HTTP server on loopback. `reply` may be replaced at any time; one that ends nothing hangs. */
export async function startMock(
  reply: (response: ServerResponse, request: Received) => unknown = (response) => response.end(),
) {
  const requests: Received[] = [];
  const server = createServer((request, response) => {
    void text(request).then((raw) => {
      const received = {
        url: new URL(request.url!, mock.url),
        headers: request.headers,
        raw,
        body: JSON.parse(raw),
        answered: false,
      };
      requests.push(received);
      mock.reply(response, received);
      received.answered = response.writableEnded && response.statusCode === 200;
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const mock = { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, reply };
  return mock;
}

/** A webhook channel, and what it has accepted as lines such as "opened failed my.task". */
export async function addWebhook(client: Client, name = 'hook', more = {}) {
  const mock = await startMock();
  await client.channels.put(name, { type: 'webhook', url: mock.url, secret: SECRET, ...more });
  const alerts = () =>
    mock.requests.filter(({ answered }) => answered).flatMap(({ body }) => (body as WebhookBody).alerts);
  const told = () => alerts().map(({ event, kind, subject }) => `${event} ${kind} ${subject}`);
  const hears = (...lines: string[]) =>
    waitFor(() => lines.every((line) => told().includes(line)), {
      timeout: 50_000,
      message: () => `${lines.join(', ')} among ${told().join(', ')}`,
    });
  return Object.assign(mock, { alerts, told, hears });
}

export const fails =
  (message = 'no') =>
  (): never => {
    throw new Error(message);
  };
