import { join } from 'node:path';
import { MessageChannel, Worker as Thread } from 'node:worker_threads';
import type { Channel, ChannelListener } from '../protocol/channel';
import type { ServerMessage, WorkerMessage } from '../protocol/messages';
import { checkTimeZone } from '../schedule/zone';
import { parseDatabaseUrl } from '../store/url';
import { checkOptions } from '../task/check-options';
import type { Coordination, Coordinator, WorkerHost } from '../worker/coordinator';
import { Link } from '../worker/link';
import type { FromThread, ThreadData, ToThread } from './embedded-thread';
import { SHARED_SETTINGS, type SharedSettings } from './settings';

export interface EmbeddedOptions extends SharedSettings {
  /** `postgres://…` or `mysql://…`, shared by all instances; or `sqlite:PATH`, for instances on one host. */
  database: string;
  /** The installation's default, fixed at its first start. Default: the host's. */
  timeZone?: string;
}

const OPTIONS = {
  ...SHARED_SETTINGS,
  database: (value: unknown): string => parseDatabaseUrl(String(value)).url,
  timeZone: (value: unknown): string => checkTimeZone(value as string),
};

/** Runs the scheduler inside the app, in a thread of its own, on the app's database. It opens no port. */
export function embedded(options: EmbeddedOptions): Coordinator {
  const fail = (option: string, problem: string): Error => new Error(`embedded(), option "${option}": ${problem}`);
  const { database, timeZone, ...settings } = checkOptions<EmbeddedOptions>(
    { ...options },
    OPTIONS,
    { url: 'database' },
    fail,
  );
  if (database === undefined) throw fail('database', 'is required; give a URL such as postgres://user@host/name');

  return {
    start(host: WorkerHost): Coordination {
      const engine = new EngineThread({ ...settings, database, timeZone, app: host.app, workerId: host.id }, host);
      const link = new Link(host, { name: 'the embedded engine', dial: async (listener) => engine.connect(listener) });
      return { drain: () => link.drain().then(() => engine.stop()), abandon: () => link.abandon() };
    },
  };
}

/** Started by the first connection, and again by the next one should it ever crash. */
class EngineThread {
  private thread: Thread | undefined;

  constructor(
    private readonly data: ThreadData,
    private readonly host: WorkerHost,
  ) {}

  connect(listener: ChannelListener<ServerMessage>): Channel<WorkerMessage> {
    const { port1: port, port2 } = new MessageChannel();
    (this.thread ??= this.spawn()).postMessage({ type: 'connect', port: port2 } satisfies ToThread, [port2]);
    // JSON text crosses between threads several times faster than the objects would.
    port.on('message', (text: string) => listener.message(JSON.parse(text) as ServerMessage));
    port.on('close', () => listener.closed()).unref();
    return { send: (message) => port.postMessage(JSON.stringify(message)), close: () => port.close() };
  }

  async stop(): Promise<void> {
    const { thread } = this;
    if (!thread) return;
    thread.ref();
    thread.postMessage({ type: 'stop' } satisfies ToThread);
    await new Promise((resolve) => thread.once('exit', resolve));
  }

  private spawn(): Thread {
    const { logger } = this.host;
    // The app's loaders and agents have no business in this thread.
    const env = { ...process.env, NODE_OPTIONS: '' };
    const thread = new Thread(join(__dirname, 'embedded-thread.js'), {
      workerData: this.data,
      execArgv: [],
      env,
      name: 'belfry-engine',
    });
    thread.on('message', ({ level, text }: FromThread) => logger[level](text));
    thread.on('error', (error) =>
      logger.error(`The embedded engine crashed, and will be started again: ${error.stack}`),
    );
    thread.on('exit', () => (this.thread = undefined));
    thread.unref();
    return thread;
  }
}
