import { parseDuration } from '../schedule/duration';
import { createSchedule, type Schedule } from '../schedule/schedule';
import { handlerOf } from './hosted';
import type { Definition, HttpOptions, MisfirePolicy, OverlapPolicy, Routing, XxlJobOptions } from './options';

/** A definition ready for use: defaults filled in, durations in milliseconds, the schedule compiled. */
export interface Task {
  readonly taskId: string;
  readonly handler: string;
  readonly http: HttpOptions | undefined;
  /** With the handler's name on the executor. */
  readonly xxlJob: (XxlJobOptions & { readonly handler: string }) | undefined;
  /** Absent for a task that runs only when triggered. */
  readonly schedule: Schedule | undefined;
  /** JSON text. */
  readonly params: string | null;
  readonly timeout: number | null;
  readonly retries: number;
  readonly backoff: { readonly initial: number; readonly max: number; readonly factor: number };
  readonly overlap: OverlapPolicy;
  readonly misfire: MisfirePolicy;
  readonly routing: Routing;
  readonly workerLabels: Readonly<Record<string, string>> | undefined;
  readonly shards: number | 'workers';
}

export function compileTask(definition: Definition, defaultTimeZone: string): Task {
  const { taskId, backoff, timeout, params } = definition;
  const initial = parseDuration(backoff?.initial ?? 1000);
  return {
    taskId,
    handler: handlerOf(definition),
    http: definition.http,
    xxlJob: definition.xxlJob && { ...definition.xxlJob, handler: definition.handler ?? '' },
    schedule: createSchedule(definition, defaultTimeZone),
    params: params === undefined ? null : JSON.stringify(params),
    timeout: timeout === undefined ? null : parseDuration(timeout),
    retries: definition.retries ?? 0,
    backoff: { initial, max: parseDuration(backoff?.max ?? Math.max(initial, 300_000)), factor: backoff?.factor ?? 2 },
    overlap: definition.overlap ?? 'skip',
    misfire: definition.misfire ?? 'runOnce',
    routing: definition.routing ?? 'sticky',
    workerLabels: definition.workerLabels,
    shards: definition.shards ?? 1,
  };
}
