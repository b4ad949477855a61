// The engine of an embedded instance. Its one worker is the main thread, which speaks the usual protocol over a port.
import { setTimeout as sleep } from 'node:timers/promises';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { Log } from '../engine/log';
import { WorkerConnection } from '../executors/worker-connection';
import { PING_EVERY_MS, type ServerMessage } from '../protocol/messages';
import { type Core, startCore, UnreachableDatabase } from './core';
import type { SharedSettings } from './settings';

export interface ThreadData extends SharedSettings {
  database: string;
  timeZone: string | undefined;
  app: string;
  workerId: string;
}
export type ToThread = { type: 'connect'; port: MessagePort } | { type: 'stop' };
export type FromThread = { level: 'debug' | 'warn' | 'error'; text: string };

const RETRY_MS = 1000;
const REMIND_EVERY_TRIES = 60;
const HEARTBEAT_MS = 1000;

const { app, workerId, ...options } = workerData as ThreadData;
const parent = parentPort!;
const log: Log = { info: logAt('debug'), warn: logAt('warn'), error: logAt('error') };
const starting = start();
let core: Core | undefined;

parent.on('message', (message: ToThread) => void (message.type === 'connect' ? connect(message.port) : stop()));

// A worker with no session has a blocked event loop. It is alive, or this thread would not be.
setInterval(() => {
  const membership = core?.engine.ready ? core.engine.membership : undefined;
  if (membership?.sessions.size === 0) membership.heartbeat(app, workerId).catch(() => {});
}, HEARTBEAT_MS);

/** The app boots while its database is down, so only a fault that waiting cannot mend is returned. */
async function start(): Promise<Core | Error> {
  for (let tries = 0; ; tries++) {
    try {
      return (core = await startCore(options, log));
    } catch (error) {
      if (!(error instanceof UnreachableDatabase)) return error as Error;
      if (tries % REMIND_EVERY_TRIES === 0) log.warn({}, `${error.message}. Still trying; no run starts meanwhile`);
      await sleep(RETRY_MS);
    }
  }
}

async function connect(port: MessagePort): Promise<void> {
  const send = (message: ServerMessage): void => port.postMessage(JSON.stringify(message));
  // Until a listener is added, the port keeps what the worker sends.
  const pinging = setInterval(() => send({ type: 'ping' }), PING_EVERY_MS);
  const started = await starting;
  clearInterval(pinging);
  if (started instanceof Error) return send({ type: 'refuse', message: started.message });

  const connection = new WorkerConnection(started.engine, { send, close: () => port.close() });
  port.on('message', (text: string) => connection.message(JSON.parse(text)));
  port.on('close', () => connection.closed());
}

async function stop(): Promise<void> {
  await core?.stop();
  // In a thread, this ends only the thread.
  process.exit();
}

function logAt(level: FromThread['level']): Log['info'] {
  return ({ err, ...fields }, message) => {
    const details = [Object.keys(fields).length > 0 && JSON.stringify(fields), err instanceof Error && err.stack];
    parent.postMessage({ level, text: [message, ...details.filter(Boolean)].join(' ') } satisfies FromThread);
  };
}
