// One job's settings as a task's options. Child jobs concern several tasks, and are in children.ts.
import type { XxlJobGroup } from '../../protocol/documents';
import { checkDefinition, DefinitionError, SCHEDULE_OPTIONS } from '../../task/check';
import { checkEmails, oneOf, show } from '../../task/check-values';
import { XXL_JOB_ROUTES } from '../../task/hosted';
import { LIMITS } from '../../task/limits';
import { type Definition, GLUE_TYPES } from '../../task/options';
import { type Job, splitList, TAG, taskIdOf } from './job';

export const OVERLAPS = { SERIAL_EXECUTION: 'queue', DISCARD_LATER: 'skip', COVER_EARLY: 'replace' } as const;
export const MISFIRES = { DO_NOTHING: 'skip', FIRE_ONCE_NOW: 'runOnce' } as const;

/** XXL-JOB retries at its next sweep, which comes every 10 s. */
const BACKOFF = { initial: '5s', factor: 1 };

/** Told of a setting that cannot be carried over, and what stands in for it. It may throw. */
export type Unsupported = (problem: string, instead: string) => void;

/** Throws if the job could not run at all. */
export function toDefinition(job: Job, group: XxlJobGroup, unsupported: Unsupported): Definition {
  function choose<Choices extends object>(what: string, choices: Choices, name: string): Choices[keyof Choices] {
    const [[usual, value]] = Object.entries(choices) as [[string, Choices[keyof Choices]]];
    if (Object.hasOwn(choices, name)) return choices[name as keyof Choices];
    if (name !== '') unsupported(`The ${what} ${show(name)} is unknown`, `${usual} is used`);
    return value;
  }

  const retries = Math.min(job.executorFailRetryCount, LIMITS.retries);
  if (retries < job.executorFailRetryCount) unsupported(`It has over ${retries} retries`, `${retries} are made`);
  const alertEmails = splitList(job.alarmEmail).filter((address) => {
    try {
      return checkEmails([address]);
    } catch {
      return unsupported(`${show(address)} is not an e-mail address`, 'it is left out');
    }
  });
  const overlap = choose('block strategy', OVERLAPS, job.executorBlockStrategy);
  const isBean = job.glueType === 'BEAN' || job.glueType === '';
  if (isBean && !job.executorHandler) throw new Error('It names no handler');
  if (!isBean && !GLUE_TYPES.some((type) => type === job.glueType))
    throw new Error(`The GLUE type ${show(job.glueType)} is unknown`);

  return checkDefinition({
    taskId: taskIdOf(job.id),
    name: job.jobDesc || undefined,
    owner: job.author || undefined,
    tags: [TAG],
    alertEmails: alertEmails.length > 0 ? alertEmails : undefined,
    ...scheduleOrNone(job, group, unsupported),
    params: job.executorParam || undefined,
    timeout: job.executorTimeout > 0 ? `${job.executorTimeout}s` : undefined,
    ...(retries > 0 && { retries, backoff: BACKOFF }),
    // Its whole purpose is to start a second run on another executor, so the block strategy never came into play.
    overlap: job.executorRouteStrategy === 'BUSYOVER' ? 'allow' : overlap,
    misfire: choose('misfire strategy', MISFIRES, job.misfireStrategy),
    ...choose('routing strategy', XXL_JOB_ROUTES, job.executorRouteStrategy),
    handler: isBean ? job.executorHandler : undefined,
    xxlJob: {
      jobId: job.id,
      ...(!isBean && { glueType: job.glueType, glueSource: job.glueSource }),
      addresses: group.addresses,
    },
  });
}

export const SCHEDULE_FIELDS = [...SCHEDULE_OPTIONS, 'dialect', 'timeZone', 'startAt', 'endAt', 'jitter'] as const;

export function isScheduled({ cron, fixedRate, fixedDelay, at }: Definition): boolean {
  return (cron ?? fixedRate ?? fixedDelay ?? at) !== undefined;
}

function scheduleOrNone(job: Job, { timeZone }: XxlJobGroup, unsupported: Unsupported): Partial<Definition> {
  try {
    return checkDefinition({ taskId: taskIdOf(job.id), ...toSchedule(job, timeZone) });
  } catch (error) {
    const reason = error instanceof DefinitionError ? error.problem : (error as Error).message;
    unsupported(`Its schedule cannot be used (${reason})`, 'it has none until you give it one');
    return {};
  }
}

export function toSchedule(
  { scheduleType, scheduleConf, triggerNextTime }: Pick<Job, 'scheduleType' | 'scheduleConf' | 'triggerNextTime'>,
  timeZone: string | undefined,
): Partial<Definition> {
  const type = oneOf('NONE', 'CRON', 'FIX_RATE')(scheduleType || 'NONE');
  if (type === 'NONE') return {};
  if (type === 'FIX_RATE') {
    if (!/^0*[1-9]\d*$/.test(scheduleConf)) throw new Error(`${show(scheduleConf)} is not a number of seconds`);
    // In step with the old centre, so that the two can be compared and the cut-over leaves no odd interval.
    const startAt = triggerNextTime > 0 ? new Date(triggerNextTime).toISOString() : undefined;
    return { fixedRate: `${Number(scheduleConf)}s`, startAt };
  }
  // From 3.1.0 a list of days may hold L. Quartz has no such form; Spring has, and with no weekday they cannot differ.
  const [, , , days = '', , ...rest] = scheduleConf.split(/\s+/);
  const listsLastDay = /^(\d+,)+L$|^(\d+,)*L(,\d+)+$/i.test(days) && rest.join() === '?';
  return { cron: scheduleConf, dialect: listsLastDay ? 'spring' : 'quartz', timeZone };
}
