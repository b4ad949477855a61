// A task as XXL-JOB's admin endpoints would show it, and an update from them laid over the task.
import type { TaskEntry } from '../../protocol/documents';
import { parseDuration } from '../../schedule/duration';
import { XXL_JOB_ROUTES } from '../../task/hosted';
import type { Definition } from '../../task/options';
import type { Job } from './job';
import { MISFIRES, OVERLAPS } from './to-task';

type Settings = Omit<Job, 'jobGroup' | 'childJobId' | 'triggerStatus' | 'triggerNextTime'>;

/** The options that each group of a job's fields stands for. */
const OPTIONS: [fields: (keyof Settings)[], options: (keyof Definition)[]][] = [
  [['jobDesc'], ['name']],
  [['author'], ['owner']],
  [['alarmEmail'], ['alertEmails']],
  [
    ['scheduleType', 'scheduleConf'],
    ['cron', 'dialect', 'fixedRate', 'fixedDelay', 'at', 'startAt'],
  ],
  [['misfireStrategy'], ['misfire']],
  [
    ['executorRouteStrategy', 'executorBlockStrategy'],
    ['routing', 'shards', 'overlap'],
  ],
  [['executorHandler'], ['handler']],
  [['executorParam'], ['params']],
  [['executorTimeout'], ['timeout']],
  [['executorFailRetryCount'], ['retries']],
];

export function toSettings(task: Definition): Settings {
  const { cron, fixedRate, params = '', timeout = 0, routing = 'sticky', overlap = 'skip', misfire = 'runOnce' } = task;
  const seconds = (duration: number | string): number => Math.ceil(parseDuration(duration) / 1000);
  const nameOf = (choices: object, value: string): string | undefined =>
    Object.entries(choices).find(([, one]) => one === value)?.[0];
  const route = Object.entries(XXL_JOB_ROUTES).find(([, options]) => options.routing === routing)![0];
  return {
    id: task.xxlJob!.jobId,
    jobDesc: task.name ?? '',
    author: task.owner ?? '',
    alarmEmail: task.alertEmails?.join() ?? '',
    scheduleType: cron !== undefined ? 'CRON' : fixedRate === undefined ? 'NONE' : 'FIX_RATE',
    scheduleConf: cron ?? (fixedRate === undefined ? '' : String(seconds(fixedRate))),
    misfireStrategy: nameOf(MISFIRES, misfire) ?? 'FIRE_ONCE_NOW',
    executorRouteStrategy: task.shards === 'workers' ? 'SHARDING_BROADCAST' : route,
    executorHandler: task.handler ?? '',
    executorParam: typeof params === 'string' ? params : JSON.stringify(params),
    executorBlockStrategy: nameOf(OVERLAPS, overlap) ?? 'SERIAL_EXECUTION',
    executorTimeout: seconds(timeout),
    executorFailRetryCount: task.retries ?? 0,
    glueType: task.xxlJob!.glueType ?? 'BEAN',
    glueSource: task.xxlJob!.glueSource ?? '',
  };
}

/**
 * Scripts read a job, change one field and send it all back. So an option is replaced only where the job's fields have
 * changed, and what XXL-JOB has no words for stays. `converted` is the job as a definition.
 */
export function updated(task: TaskEntry, job: Job, converted: Definition): TaskEntry {
  const shown = toSettings(task);
  const replaced = OPTIONS.flatMap(([fields, options]) =>
    fields.some((name) => job[name] !== shown[name]) ? options : [],
  );
  const { timeZone, backoff } = converted;
  return {
    timeZone,
    backoff,
    ...task,
    ...Object.fromEntries(replaced.map((name) => [name, converted[name]])),
  } as TaskEntry;
}
