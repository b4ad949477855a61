// A handler that blocks the event loop must not get its worker taken for dead. One thread for the whole process watches
// a counter that the main thread bumps, and speaks for every worker while the counter stands still. A frozen process
// freezes the thread too, and is rightly taken for dead.
import { Worker as Thread } from 'node:worker_threads';
import type { Logger } from './logger';

export interface HeartbeatTarget {
  urls: string[];
  token: string;
  app: string;
  workerId: string;
}

const TICK_MS = 200;
const STALL_MS = 1000;

// Source text, because bundlers lose a separate file, and coverage tools rewrite a function's `toString()`.
// It posts to every server at once: one that hangs must not use up the others' time.
const THREAD_SOURCE = `
const { parentPort, workerData: ticks } = require('node:worker_threads');
let targets = [];
let seen;
let dueAt = 0;
parentPort.on('message', (latest) => (targets = latest));

function post(url, { token, app, workerId }) {
  const headers = { authorization: 'Bearer ' + token, 'content-type': 'application/json' };
  require(url.startsWith('https:') ? 'node:https' : 'node:http')
    .request(url, { method: 'POST', headers, agent: false, signal: AbortSignal.timeout(2000) }, (reply) => reply.resume())
    .on('error', () => {})
    .end(JSON.stringify({ app, workerId }));
}

setInterval(() => {
  const now = performance.now();
  const tick = Atomics.load(ticks, 0);
  if (tick === seen && now < dueAt) return;
  if (tick === seen) for (const target of targets) for (const url of target.urls) post(url, target);
  seen = tick;
  dueAt = now + ${STALL_MS - TICK_MS / 2};
}, ${TICK_MS});
`;

const targets = new Set<HeartbeatTarget>();
let watch: { thread: Thread; ticker: NodeJS.Timeout } | undefined;

/** Returns what stops it. Neither the thread nor its timer keeps the process alive. */
export function startHeartbeat(target: HeartbeatTarget, logger: Logger): () => void {
  const warn = (error: unknown): void =>
    logger.warn(`No heartbeat thread, so a handler that blocks the event loop may be called lost: ${String(error)}`);
  targets.add(target);
  try {
    watch ??= startThread(warn);
    watch.thread.postMessage([...targets]);
  } catch (error) {
    warn(error);
  }
  return (): void => {
    if (!targets.delete(target) || !watch) return;
    if (targets.size > 0) return watch.thread.postMessage([...targets]);
    clearInterval(watch.ticker);
    void watch.thread.terminate();
    watch = undefined;
  };
}

function startThread(onError: (error: unknown) => void): NonNullable<typeof watch> {
  const ticks = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  // The app's loaders and agents, from its flags or NODE_OPTIONS, have no business in this thread.
  const env = { ...process.env, NODE_OPTIONS: '' };
  const thread = new Thread(THREAD_SOURCE, {
    eval: true,
    execArgv: [],
    env,
    workerData: ticks,
    name: 'belfry-heartbeat',
  });
  thread.on('error', onError).unref();
  return { thread, ticker: setInterval(() => Atomics.add(ticks, 0, 1), TICK_MS).unref() };
}
