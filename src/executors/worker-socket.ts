import { type IncomingMessage, type Server, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { mayRunTasks, type Principal } from '../access/principal';
import { bearerToken, type Tokens } from '../access/tokens';
import type { Engine } from '../engine/engine';
import { WORKER_PATH } from '../protocol/messages';
import { LIMITS } from '../task/limits';
import { WorkerConnection } from './worker-connection';

/** A worker that leaves this much unread is cut off, so that it cannot grow the server's memory. */
const UNREAD_BYTES = 4 * LIMITS.frameBytes;

/** Lets workers in by WebSocket. Returns what closes their sockets. */
export function serveWorkers(http: Server, engine: Engine, tokens: Tokens): () => void {
  const sockets = new WebSocketServer({ noServer: true, maxPayload: LIMITS.frameBytes, perMessageDeflate: false });

  /** A number is the status with which to refuse it. */
  async function admit(request: IncomingMessage, token: string | undefined): Promise<Principal | number> {
    if (request.url !== WORKER_PATH) return 404;
    if (!engine.ready) return 503;
    const principal = await tokens.identify(token);
    return !principal ? 401 : mayRunTasks(principal) ? principal : 403;
  }

  http.on('upgrade', (request: IncomingMessage, stream: Duplex, head: Buffer) => {
    stream.on('error', () => stream.destroy());
    const token = bearerToken(request.headers.authorization);
    void admit(request, token)
      .catch(() => 503)
      .then((answer) => {
        if (typeof answer === 'object')
          sockets.handleUpgrade(request, stream, head, (socket) => {
            const connection = connect(engine, socket, stream, answer);
            socket.on(
              'close',
              tokens.watch(token!, () => connection.refuse('Its token has been revoked')),
            );
          });
        else
          stream.end(
            `HTTP/1.1 ${answer} ${STATUS_CODES[answer]}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`,
            () => stream.destroy(),
          );
      });
  });

  return () => {
    sockets.close();
    for (const socket of sockets.clients) socket.terminate();
  };
}

function connect(engine: Engine, socket: WebSocket, stream: Duplex, { apps }: Principal): WorkerConnection {
  const connection = new WorkerConnection(
    engine,
    {
      send: (message) =>
        socket.bufferedAmount > UNREAD_BYTES ? socket.terminate() : socket.send(JSON.stringify(message)),
      close: () => socket.terminate(),
    },
    apps,
  );
  stream.on('data', () => connection.heard());
  socket.on('message', (data: Buffer) => connection.message(parseOrNothing(data.toString())));
  socket.on('error', (error) => engine.log.warn({ cause: error.message }, "a worker's connection failed"));
  socket.on('close', () => connection.closed());
  return connection;
}

function parseOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
