import { duration } from '../task/check';
import { checkOptions, type OptionChecks } from '../task/check-options';
import { checkBoolean, checkLabels, checkName, checkText, isRecord, show, wholeNumber } from '../task/check-values';
import { LIMITS } from '../task/limits';
import type { Duration } from '../task/options';
import type { TaskDefaults } from './collect';
import type { Coordinator } from './coordinator';
import type { Logger } from './logger';

export interface WorkerOptions {
  /** The service that owns the tasks. All its instances give the same name. */
  app: string;
  /** Instances with `@ScheduledTask` methods, classes with static ones, and `task()` values. */
  tasks: readonly object[];
  /** Default: `BELFRY_URL`, else `http://127.0.0.1:7300`. A string may list several, with commas. */
  server?: string | readonly string[];
  /** Default: `BELFRY_TOKEN`. */
  token?: string;
  /** In place of `server`: `embedded(…)` or `nacos(…)`. */
  coordinator?: Coordinator;
  /** A map, or a list of `'key=value'` and `'key'`. */
  labels?: Record<string, string> | string[];
  version?: string;
  /** Runs over it wait. Default: no limit. */
  concurrency?: number;
  /** Default: the console. */
  logger?: Logger;
  /** Task options for all of this worker's tasks. A task's own options win. */
  defaults?: TaskDefaults;
  /** How long `stop` waits before it aborts handlers. Default 25 s. */
  drainTimeout?: Duration;
  /** Drain on SIGTERM and SIGINT, then let the signal take its course. Default true. */
  handleSignals?: boolean;
  /** Change no definitions, and take only runs meant for canaries. */
  canary?: boolean;
  /** False checks the tasks and starts nothing. */
  enabled?: boolean;
}

export type CheckedWorkerOptions = Omit<WorkerOptions, 'labels'> & { labels?: Record<string, string> };

const OPTIONS: OptionChecks<CheckedWorkerOptions> = {
  app: (value) => checkName(value, LIMITS.appLength),
  tasks: (value) => {
    if (Array.isArray(value)) return value;
    throw new Error(`must be a list such as [new Billing()], not ${show(value)}`);
  },
  server: (value) => {
    const urls: unknown[] = [value].flat();
    if (urls.length > 0 && urls.every((url) => typeof url === 'string')) return urls;
    throw new Error('must be a URL as a string, or a list of one or more');
  },
  token: (value) => {
    if (typeof value === 'string') return value;
    throw new Error('must be a string');
  },
  coordinator: (value) => withMethods(value, ['start'], 'what embedded(…) or nacos(…) returns') as Coordinator,
  labels: checkLabels,
  version: (value) => checkText(value, LIMITS.nameLength),
  concurrency: (value) => (value === Infinity ? undefined : wholeNumber(1, 2 ** 31 - 1)(value)),
  logger: (value) => withMethods(value, ['info', 'warn', 'error'], 'an object with info, warn and error') as Logger,
  defaults: (value) => {
    if (!isRecord(value)) throw new Error(`must be task options such as { retries: 3 }, not ${show(value)}`);
    if (value.taskId !== undefined) throw new Error('cannot hold a taskId; give each task its own');
    return value;
  },
  drainTimeout: duration(0),
  handleSignals: checkBoolean,
  canary: checkBoolean,
  enabled: checkBoolean,
};

const ALIASES: Record<string, keyof WorkerOptions> = {
  url: 'server',
  serverUrl: 'server',
  name: 'app',
  appName: 'app',
  accessToken: 'token',
  jobs: 'tasks',
  workerLabels: 'labels',
  shutdownTimeout: 'drainTimeout',
};

export function checkWorkerOptions(input: unknown): CheckedWorkerOptions {
  if (!isRecord(input)) throw new Error('A worker needs options, such as { app: "billing", tasks: [new Billing()] }');
  const options = checkOptions(input, OPTIONS, ALIASES, optionError);
  if (options.app === undefined) throw optionError('app', 'is required; name the service, such as "billing"');
  if (options.tasks === undefined) throw optionError('tasks', 'is required; list them, such as [new Billing()]');
  if (options.coordinator && options.server) throw optionError('coordinator', 'replaces "server"; remove one of them');
  return options as CheckedWorkerOptions;
}

export function optionError(option: string, problem: string): Error {
  return new Error(`Worker option ${show(option)}: ${problem}`);
}

function withMethods(value: unknown, methods: string[], expected: string): unknown {
  if (methods.every((name) => typeof (value as Record<string, unknown> | null)?.[name] === 'function')) return value;
  throw new Error(`must be ${expected}`);
}
