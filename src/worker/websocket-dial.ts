import type { ClientRequest, IncomingMessage } from 'node:http';
import type { WebSocket } from 'ws';
import type { Channel, ChannelListener } from '../protocol/channel';
import { type ServerMessage, WORKER_PATH, type WorkerMessage } from '../protocol/messages';
import { LIMITS } from '../task/limits';
import { type Dial, RefusedError } from './connector';

/** Goes round the servers, from a random one, so that workers spread over them. */
export function websocketDial(servers: string[], token: string): Dial {
  let turn = Math.floor(Math.random() * servers.length);
  return (listener: ChannelListener<ServerMessage>, signal: AbortSignal): Promise<Channel<WorkerMessage>> =>
    open(servers[turn++ % servers.length]!, token, listener, signal);
}

function open(
  server: string,
  token: string,
  listener: ChannelListener<ServerMessage>,
  signal: AbortSignal,
): Promise<Channel<WorkerMessage>> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    // Loaded here, so that modes without a server do not pay for it. `import()` would fail under Jest.
    const Socket = require('ws') as typeof WebSocket;
    const socket = new Socket(server + WORKER_PATH, {
      headers: { authorization: `Bearer ${token}` },
      maxPayload: LIMITS.frameBytes,
      perMessageDeflate: false,
      finishRequest: (request: ClientRequest): void => void request.on('socket', (tcp) => tcp.unref()).end(),
    });
    const close = (): void => socket.terminate();
    signal.addEventListener('abort', close);
    socket.on('error', reject);
    socket.on('unexpected-response', (_request: ClientRequest, { statusCode }: IncomingMessage) => {
      reject(responseError(server, statusCode));
      close();
    });
    socket.on('open', () => {
      socket.on('close', () => listener.closed());
      resolve({ send: (message: WorkerMessage): void => socket.send(JSON.stringify(message)), close });
    });
    socket.on('message', (data: Buffer) => {
      let message: ServerMessage;
      try {
        message = JSON.parse(data.toString());
      } catch {
        return close();
      }
      listener.message(message);
    });
  });
}

function responseError(server: string, status: number | undefined): Error {
  if (status === 401 || status === 403) {
    const cause = status === 401 ? 'does not know the token' : 'does not let this token run tasks';
    return new RefusedError(`Belfry at ${server} ${cause} (HTTP ${status}); check the token option or BELFRY_TOKEN`);
  }
  const hint = status !== undefined && status < 500 ? '; check the URL, and that any proxy passes WebSockets on' : '';
  return new Error(`${server} answered HTTP ${status}${hint}`);
}
