// Hosted tasks are those that a server sends out itself: HTTP tasks and XXL-JOB tasks.
import type { Definition, HttpOptions } from './options';

/** What hosted workers declare in place of task ids. No task id can begin with a space. */
export const HOSTED_HANDLERS = { http: ' http', registered: ' registered executor', named: ' named executor' } as const;

/** Stands for a header's value wherever a task is shown. Sent back, it means "as it is". */
export const HIDDEN = '[hidden]';

/** The options that give each of XXL-JOB's routing strategies. */
export const XXL_JOB_ROUTES = {
  FIRST: { routing: 'first' },
  LAST: { routing: 'last' },
  RANDOM: { routing: 'random' },
  ROUND: { routing: 'roundRobin' },
  CONSISTENT_HASH: { routing: 'sticky' },
  // Counted for one job, both come to taking turns.
  LEAST_FREQUENTLY_USED: { routing: 'roundRobin' },
  LEAST_RECENTLY_USED: { routing: 'roundRobin' },
  // Under any strategy, only executors that answer get runs.
  FAILOVER: { routing: 'first' },
  // A second run goes to another executor only if `overlap` is `allow`.
  BUSYOVER: { routing: 'leastBusy' },
  SHARDING_BROADCAST: { routing: 'first', shards: 'workers' },
} as const satisfies Record<string, Pick<Definition, 'routing' | 'shards'>>;

/** What a worker must declare to be given the task's runs. */
export function handlerOf({ taskId, handler, http, xxlJob }: Definition): string {
  if (xxlJob) return xxlJob.addresses ? HOSTED_HANDLERS.named : HOSTED_HANDLERS.registered;
  return http ? HOSTED_HANDLERS.http : (handler ?? taskId);
}

/** For replies and exports. */
export function hideSecrets<Options extends { http?: HttpOptions }>(options: Options): Options {
  if (!options.http?.headers) return options;
  const headers = Object.fromEntries(Object.keys(options.http.headers).map((name) => [name, HIDDEN]));
  return { ...options, http: { ...options.http, headers } };
}
