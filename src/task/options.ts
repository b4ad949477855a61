export type Duration = number | string;
export type Instant = Date | string;
export type TaskState = 'active' | 'paused' | 'shadow';
export type OverlapPolicy = 'skip' | 'queue' | 'replace' | 'allow';
export type MisfirePolicy = 'runOnce' | 'skip' | 'runAll';
export type Routing = 'sticky' | 'roundRobin' | 'random' | 'leastBusy' | 'first' | 'last';

/** Task ids that must all succeed first, or of which each success is followed. */
export type DependsOn = string[] | { anyOf: string[] };

export const HTTP_METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;
export const GLUE_TYPES = [
  'GLUE_GROOVY',
  'GLUE_SHELL',
  'GLUE_PYTHON',
  'GLUE_PYTHON2',
  'GLUE_PHP',
  'GLUE_NODEJS',
  'GLUE_POWERSHELL',
] as const;

/** A request that a server makes for each attempt. Only administrators may set it. */
export interface HttpOptions {
  url: string;
  /** Default `POST`. */
  method?: (typeof HTTP_METHODS)[number];
  /** The values are secrets: replies, the audit trail and exports show `[hidden]` in their place. */
  headers?: Record<string, string>;
  /** A string is sent as it is, and anything else as JSON. Default: JSON that describes the run, with its params. */
  body?: unknown;
}

/**
 * Makes a task run on the XXL-JOB executors whose `appname` is the task's app. Beside it, `handler` is the handler's
 * name, `params` the job's parameter (a string goes as it is), and `overlap` does the work of the block strategy.
 * `XXL_JOB_ROUTES` gives `routing` and `shards` for each routing strategy.
 */
export interface XxlJobOptions {
  /** What handlers see as the job's id. An executor runs one attempt of it at a time. */
  jobId: number;
  /** Left out for a handler that is compiled into the executor (`BEAN`). */
  glueType?: (typeof GLUE_TYPES)[number];
  /** Only administrators may set it. Its version stamp is worked out from the text. */
  glueSource?: string;
  /** Base URLs, in routing order, in place of the executors that register. Only administrators may set them. */
  addresses?: string[];
}

/** A task as its author writes it. A duration is milliseconds or a string such as `'30s'`. */
export interface TaskOptions<Params = unknown> {
  /** Unique in the installation, case-sensitive, up to 128 characters. */
  taskId: string;
  name?: string;
  description?: string;
  owner?: string;
  tags?: string[];
  cron?: string;
  /** Needed only where the dialects read `cron` differently. */
  dialect?: 'quartz' | 'spring' | 'nest' | 'unix';
  /** Slots fall on multiples of this, counted from `startAt` or else from the epoch. */
  fixedRate?: Duration;
  /** The pause between the end of one run and the start of the next. */
  fixedDelay?: Duration;
  at?: Instant;
  /** An IANA name. Default: the installation's. */
  timeZone?: string;
  startAt?: Instant;
  endAt?: Instant;
  /** Each slot is due later by up to this much: the same amount wherever it is worked out. */
  jitter?: Duration;
  /** The name of a calendar. Slots outside its working days are skipped. */
  calendar?: string;
  /** In place of a schedule. */
  dependsOn?: DependsOn;
  /** JSON given to the handler. */
  params?: Params;
  timeout?: Duration;
  /** Further attempts after one that failed, timed out or was lost. Default 0. */
  retries?: number;
  /** Default: 1 s, doubling up to 5 min. */
  backoff?: { initial?: Duration; max?: Duration; factor?: number };
  /** What a slot does when an earlier run is still going. Default `skip`. */
  overlap?: OverlapPolicy;
  /** What becomes of slots more than 10 s late. Default `runOnce`. */
  misfire?: MisfirePolicy;
  /** Default `sticky`. */
  routing?: Routing;
  /** Labels that a worker must have: a map, or a list of `'key=value'` and `'key'`. */
  workerLabels?: Record<string, string> | string[];
  /** A count, or `'workers'` for one on every worker. */
  shards?: number | 'workers';
  /** How long its ended runs are kept, with their logs. Default: the installation's, at first 30 days. */
  retention?: Duration;
  /** A run still going after this long raises an alert. Default: 1 hour, unless it has a `timeout`. */
  warnAfter?: Duration;
  /** Who else is sent its alerts, through an e-mail channel. */
  alertEmails?: string[];
  /** The share of runs, 0 to 100, that go to canary workers while there is one. Default 0. */
  canaryPercent?: number;
  /** The state in which the task is first registered. Default `active`. */
  initialState?: TaskState;
  /** For a task made through the API: the id of the task whose handler it runs, or an XXL-JOB handler's name. */
  handler?: string;
  /** For a task made through the API. */
  http?: HttpOptions;
  /** For a task made through the API. */
  xxlJob?: XxlJobOptions;
}

/** Checked options as plain JSON: what is sent and stored. Instants are ISO 8601 in UTC. */
export type Definition = Omit<TaskOptions, 'at' | 'startAt' | 'endAt' | 'workerLabels'> & {
  at?: string;
  startAt?: string;
  endAt?: string;
  workerLabels?: Record<string, string>;
};
