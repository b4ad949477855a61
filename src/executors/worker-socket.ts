import { type IncomingMessage, type Server, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { mayRunTasks, type Tokens } from '../access/tokens';
import type { Engine } from '../engine/engine';
import { WORKER_PATH } from '../protocol/messages';
import { LIMITS } from '../task/limits';
import { WorkerConnection } from './worker-connection';

/** A worker that leaves this much unread is cut off, so that it cannot grow the server's memory. */
const UNREAD_BYTES = 4 * LIMITS.frameBytes;

/** Lets workers in by WebSocket. Returns what closes their sockets. */
export function serveWorkers(http: Server, engine: Engine, tokens: Tokens): () => void {
  const sockets = new WebSocketServer({ noServer: true, maxPayload: LIMITS.frameBytes, perMessageDeflate: false });

  async function admit(request: IncomingMessage): Promise<number> {
    if (request.url !== WORKER_PATH) return 404;
    if (!engine.ready) return 503;
    const principal = await tokens.identify(request.headers.authorization);
    return !principal ? 401 : mayRunTasks(principal) ? 101 : 403;
  }

  http.on('upgrade', (request: IncomingMessage, stream: Duplex, head: Buffer) => {
    stream.on('error', () => stream.destroy());
    void admit(request)
      .catch(() => 503)
      .then((status) => {
        if (status === 101) sockets.handleUpgrade(request, stream, head, (socket) => connect(engine, socket, stream));
        else
          stream.end(
            `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`,
            () => stream.destroy(),
          );
      });
  });

  return () => {
    sockets.close();
    for (const socket of sockets.clients) socket.terminate();
  };
}

function connect(engine: Engine, socket: WebSocket, stream: Duplex): void {
  const connection = new WorkerConnection(engine, {
    send: (message) =>
      socket.bufferedAmount > UNREAD_BYTES ? socket.terminate() : socket.send(JSON.stringify(message)),
    close: () => socket.terminate(),
  });
  stream.on('data', () => connection.heard());
  socket.on('message', (data: Buffer) => connection.message(parseOrNothing(data.toString())));
  socket.on('error', (error) => engine.log.warn({ cause: error.message }, "a worker's connection failed"));
  socket.on('close', () => connection.closed());
}

function parseOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
