import { parseDuration } from '../schedule/duration';
import { parseInstant } from '../schedule/instant';
import { createSchedule } from '../schedule/schedule';
import { checkTimeZone } from '../schedule/zone';
import { checkJson } from './check-json';
import { checkOptions, type OptionChecks } from './check-options';
import {
  type Check,
  checkLabels,
  checkName,
  checkTags,
  checkText,
  isRecord,
  messageOf,
  oneOf,
  show,
  wholeNumber,
} from './check-values';
import { LIMITS } from './limits';
import type { Definition, Duration, Instant } from './options';

export { checkJson };

/** A definition that cannot be used. The message names the task, the option and the fix. */
export class DefinitionError extends Error {
  override readonly name: string = 'DefinitionError';

  constructor(
    readonly taskId: string | undefined,
    readonly option: string | undefined,
    readonly problem: string,
  ) {
    const subject = taskId === undefined ? 'A task' : `Task ${show(taskId)}`;
    super(`${subject}${option === undefined ? '' : `, option ${show(option)}`}: ${problem}`);
  }
}

/** A task has at most one of these. */
export const SCHEDULE_OPTIONS = ['cron', 'fixedRate', 'fixedDelay', 'at'] as const;
const MIN_RATE_MS = 100;

type Backoff = NonNullable<Definition['backoff']>;

const BACKOFF: OptionChecks<Backoff> = {
  initial: duration(0),
  max: duration(0),
  factor: (value: unknown): number => {
    if (typeof value === 'number' && value >= 1 && value <= 100) return value;
    throw new Error(`must be a number from 1 to 100, not ${show(value)}`);
  },
};

const shardCount = wholeNumber(1, LIMITS.shards, ', or "workers"');

/** To add an option, add it to `TaskOptions` and here. */
const OPTIONS: OptionChecks<Definition> = {
  taskId: (value) => checkName(value, LIMITS.taskIdLength),
  name: (value) => checkText(value, LIMITS.nameLength),
  description: (value) => checkText(value, LIMITS.textLength),
  owner: (value) => checkText(value, LIMITS.nameLength),
  tags: checkTags,
  cron: (value) => checkText(value, LIMITS.textLength),
  dialect: oneOf('quartz', 'spring', 'nest', 'unix'),
  fixedRate: duration(MIN_RATE_MS),
  fixedDelay: duration(0),
  at: checkInstant,
  timeZone: (value) => {
    checkTimeZone(checkText(value, LIMITS.nameLength));
    return value as string;
  },
  startAt: checkInstant,
  endAt: checkInstant,
  params: (value) => JSON.parse(checkJson(value, LIMITS.paramsBytes, 'params')),
  timeout: duration(1),
  retries: wholeNumber(0, LIMITS.retries),
  backoff: checkBackoff,
  overlap: oneOf('skip', 'queue', 'replace', 'allow'),
  misfire: oneOf('runOnce', 'skip', 'runAll'),
  routing: oneOf('sticky', 'roundRobin', 'random', 'leastBusy', 'first', 'last'),
  workerLabels: checkLabels,
  shards: (value) => (value === 'workers' ? value : shardCount(value)),
  initialState: oneOf('active', 'paused', 'shadow'),
  handler: (value) => checkName(value, LIMITS.taskIdLength),
};

const ALIASES: Record<string, keyof Definition> = {
  every: 'fixedRate',
  interval: 'fixedRate',
  rate: 'fixedRate',
  period: 'fixedRate',
  delay: 'fixedDelay',
  initialDelay: 'startAt',
  id: 'taskId',
  taskName: 'name',
  schedule: 'cron',
  pattern: 'cron',
  cronTime: 'cron',
  cronExpression: 'cron',
  tz: 'timeZone',
  zone: 'timeZone',
  data: 'params',
  payload: 'params',
  retry: 'retries',
  attempts: 'retries',
  maxRetries: 'retries',
  labels: 'workerLabels',
  state: 'initialState',
  paused: 'initialState',
  disabled: 'initialState',
  waitForCompletion: 'overlap',
};

/** What must hold between options. Each rule returns the problem with its option, if there is one. */
const RULES: [option: keyof Definition, rule: (definition: Definition) => string | undefined][] = [
  ...SCHEDULE_OPTIONS.map((option): (typeof RULES)[number] => [option, (task) => otherSchedule(task, option)]),
  ['endAt', ({ startAt, endAt }) => (isBefore(endAt, startAt) ? 'is before startAt; swap them' : undefined)],
  ['at', ({ at, startAt }) => (isBefore(at, startAt) ? 'is before startAt, so it would never fire' : undefined)],
  ['at', ({ at, endAt }) => (isBefore(endAt, at) ? 'is after endAt, so it would never fire' : undefined)],
  ['cron', cronProblem],
];

/** Values stay as written, but instants become ISO 8601 in UTC. Equal definitions give equal JSON. */
export function checkDefinition(input: unknown): Definition {
  if (!isRecord(input)) {
    throw new DefinitionError(undefined, undefined, `its options must be an object, not ${show(input)}`);
  }
  const taskId = typeof input.taskId === 'string' ? input.taskId : undefined;
  const fail = (option: string, problem: string): Error => new DefinitionError(taskId, option, problem);
  const definition = checkOptions(input, OPTIONS, ALIASES, fail) as Definition;
  if (taskId === undefined) throw fail('taskId', 'is required; add one such as "billing.invoices"');
  for (const [option, rule] of RULES) {
    const problem = definition[option] === undefined ? undefined : rule(definition);
    if (problem) throw fail(option, problem);
  }
  return definition;
}

export function checkAppName(value: unknown): string {
  try {
    return checkName(value, LIMITS.appLength);
  } catch (error) {
    throw new Error(`The app's name ${messageOf(error)}`, { cause: error });
  }
}

export function duration(minMs: number): Check<Duration> {
  return (value: unknown): Duration => {
    if (parseDuration(value as Duration) >= minMs) return value as Duration;
    throw new Error(`must be at least ${minMs} ms, not ${show(value)} (a number is milliseconds; write "30s" for 30 s)`);
  };
}

function checkInstant(value: unknown): string {
  return new Date(parseInstant(value as Instant)).toISOString();
}

function checkBackoff(value: unknown): Backoff {
  if (!isRecord(value)) throw new Error(`must be like { initial: "1s", max: "5m", factor: 2 }, not ${show(value)}`);
  const aliases = { delay: 'initial', min: 'initial', maxDelay: 'max', multiplier: 'factor' };
  const backoff = checkOptions(value, BACKOFF, aliases, (name, problem) => new Error(`${show(name)}: ${problem}`));
  if (backoff.max !== undefined && parseDuration(backoff.max) < parseDuration(backoff.initial ?? 0)) {
    throw new Error('its max is less than its initial; raise max');
  }
  return backoff;
}

function otherSchedule(definition: Definition, option: string): string | undefined {
  const other = SCHEDULE_OPTIONS.find((name) => name !== option && definition[name] !== undefined);
  return other && `a task has one schedule, and this one also has ${show(other)}; remove one of them`;
}

function isBefore(first: string | undefined, second: string | undefined): boolean {
  return first !== undefined && second !== undefined && Date.parse(first) < Date.parse(second);
}

/** Slots that are all in the past are no fault: an app must still boot after its task's last year. */
function cronProblem({ cron, dialect, timeZone }: Definition): string | undefined {
  try {
    const first = createSchedule({ cron, dialect, timeZone }, 'UTC')?.next(0);
    return first === undefined ? `${show(cron)} can never fire; check its day, month and year` : undefined;
  } catch (error) {
    return messageOf(error);
  }
}
