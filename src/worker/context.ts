import type { LogLevel } from '../protocol/messages';

/** Each method formats its arguments as `console.log` does. */
export type TaskLog = Record<LogLevel, (message: unknown, ...more: unknown[]) => void>;

/** What a handler is given. */
export interface TaskContext<Params = unknown> {
  /** The same on every attempt: use it as the idempotency key. */
  readonly runId: string;
  readonly taskId: string;
  /** When the run was due, whenever it starts. */
  readonly scheduledAt: Date;
  /** From 1. */
  readonly attempt: number;
  readonly params: Params;
  /** `index` counts from 0. */
  readonly shard: { readonly index: number; readonly total: number };
  /** Aborted on timeout, on cancel, and when a stopping worker runs out of time. */
  readonly signal: AbortSignal;
  /** Kept with the run. */
  readonly log: TaskLog;
  /** From 0 to 1. */
  readonly reportProgress: (fraction: number) => void;
  /** For each task depended on, its shards' results. */
  readonly inputs: Readonly<Record<string, unknown[]>>;
}

export type TaskHandler<Params = unknown> = (run: TaskContext<Params>) => unknown;

/** One attempt of a run, as a coordinator describes it. */
export interface RunSpec {
  readonly runId: string;
  readonly taskId: string;
  /** The id of the declared task whose handler runs. */
  readonly handler: string;
  readonly scheduledAt: number;
  readonly attempt: number;
  readonly shard: number;
  readonly shardTotal: number;
  readonly timeout: number | null;
  /** JSON text. */
  readonly params: string | null;
  /** JSON text. */
  readonly inputs: string | null;
}

export interface ContextSource {
  readonly run: RunSpec;
  signal(): AbortSignal;
  log(level: LogLevel, values: unknown[]): void;
  progress(fraction: number): void;
}

const LAZY_PARTS = {
  params: ({ run }: ContextSource): unknown => (run.params === null ? undefined : JSON.parse(run.params)),
  inputs: ({ run }: ContextSource): unknown => (run.inputs === null ? {} : JSON.parse(run.inputs)),
  signal: (source: ContextSource): AbortSignal => source.signal(),
  log: (source: ContextSource): TaskLog => ({
    debug: (...values) => source.log('debug', values),
    info: (...values) => source.log('info', values),
    warn: (...values) => source.log('warn', values),
    error: (...values) => source.log('error', values),
  }),
  reportProgress: (source: ContextSource): TaskContext['reportProgress'] => source.progress.bind(source),
};

/** The costly parts are made on first use. They are own properties all the same, so that `{ ...run }` keeps them. */
class Context {
  static readonly #lazy = Object.entries(LAZY_PARTS).map(([name, make]): [string, PropertyDescriptor] => [
    name,
    {
      enumerable: true,
      get(this: Context): unknown {
        const made = (this.#made ??= {});
        return (made[name] ??= make(this.#source));
      },
    },
  ]);

  readonly runId: string;
  readonly taskId: string;
  readonly scheduledAt: Date;
  readonly attempt: number;
  readonly shard: TaskContext['shard'];
  readonly #source: ContextSource;
  #made: Record<string, unknown> | undefined;

  constructor(source: ContextSource) {
    const { run } = source;
    this.#source = source;
    this.runId = run.runId;
    this.taskId = run.taskId;
    this.scheduledAt = new Date(run.scheduledAt);
    this.attempt = run.attempt;
    this.shard = { index: run.shard, total: run.shardTotal };
    for (const lazy of Context.#lazy) Object.defineProperty(this, lazy[0], lazy[1]);
  }
}

export function createContext(source: ContextSource): TaskContext {
  return new Context(source) as unknown as TaskContext;
}
