export type Duration = number | string;
export type Instant = Date | string;
export type TaskState = 'active' | 'paused' | 'shadow';
export type OverlapPolicy = 'skip' | 'queue' | 'replace' | 'allow';
export type MisfirePolicy = 'runOnce' | 'skip' | 'runAll';
export type Routing = 'sticky' | 'roundRobin' | 'random' | 'leastBusy' | 'first' | 'last';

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
  /** The state in which the task is first registered. Default `active`. */
  initialState?: TaskState;
  /** For a task made through the API: the id of the task whose handler it runs. */
  handler?: string;
}

/** Checked options as plain JSON: what is sent and stored. Instants are ISO 8601 in UTC. */
export type Definition = Omit<TaskOptions, 'at' | 'startAt' | 'endAt' | 'workerLabels'> & {
  at?: string;
  startAt?: string;
  endAt?: string;
  workerLabels?: Record<string, string>;
};
