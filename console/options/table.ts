// Every task option, once. The form and the list of options are both drawn from this table, and an option that is
// missing from it is a compile error.
import type { Definition } from '../../src/task/options';
import { choice, duration, type Field, instant, json, list, number, paragraph, text, timeZone } from './fields';
import { t } from './words';

export type OptionName = Exclude<keyof Definition, 'taskId'>;
export type Group = keyof typeof t.groups;

export const SCHEDULE_KINDS = ['cron', 'fixedRate', 'fixedDelay', 'at', 'dependsOn'] as const satisfies OptionName[];
export type ScheduleKind = (typeof SCHEDULE_KINDS)[number] | 'none';

export interface Option {
  group: Group;
  field: Field;
  /** What holds when it is not set, or else an example. */
  placeholder?: string;
  /** The kinds of schedule that it belongs to. Default: all. */
  kinds?: ScheduleKind[];
  /** Default: every task. */
  only?: 'apiTasks' | 'newTasks';
  adminsOnly?: boolean;
}

const TIMED: ScheduleKind[] = ['cron', 'fixedRate', 'fixedDelay'];

export const OPTIONS: Record<OptionName, Option> = {
  cron: { group: 'schedule', field: { ...text, mono: true }, kinds: ['cron'], placeholder: '0 2 * * *' },
  dialect: {
    group: 'schedule',
    field: choice({ quartz: 'Quartz', spring: 'Spring', nest: 'Nest', unix: 'Unix' }),
    kinds: ['cron'],
  },
  fixedRate: { group: 'schedule', field: duration, kinds: ['fixedRate'], placeholder: '5m' },
  fixedDelay: { group: 'schedule', field: duration, kinds: ['fixedDelay'], placeholder: '30s' },
  at: { group: 'schedule', field: instant, kinds: ['at'] },
  dependsOn: { group: 'schedule', field: json, kinds: ['dependsOn'], placeholder: '["shop.extract"]' },
  timeZone: { group: 'schedule', field: timeZone, kinds: TIMED },
  calendar: { group: 'schedule', field: text, kinds: TIMED },
  startAt: { group: 'schedule', field: instant, kinds: TIMED },
  endAt: { group: 'schedule', field: instant, kinds: TIMED },
  jitter: { group: 'schedule', field: duration, kinds: TIMED },

  handler: { group: 'work', field: text, only: 'apiTasks' },
  http: {
    group: 'work',
    field: json,
    only: 'apiTasks',
    adminsOnly: true,
    placeholder: '{ "url": "https://example.com/jobs/report" }',
  },
  xxlJob: { group: 'work', field: json, only: 'apiTasks', placeholder: '{ "jobId": 12 }' },
  params: { group: 'work', field: json },

  timeout: { group: 'policies', field: duration },
  retries: { group: 'policies', field: number, placeholder: '0' },
  overlap: { group: 'policies', field: choice(t.overlaps), placeholder: t.overlaps.skip },
  misfire: { group: 'policies', field: choice(t.misfires), placeholder: t.misfires.runOnce },
  backoff: { group: 'policies', field: json, placeholder: '{ "initial": "1s", "max": "5m", "factor": 2 }' },

  routing: { group: 'placement', field: choice(t.routings), placeholder: t.routings.sticky },
  shards: { group: 'placement', field: number, placeholder: '1' },
  canaryPercent: { group: 'placement', field: number, placeholder: '0' },
  workerLabels: { group: 'placement', field: json, placeholder: '{ "region": "eu" }' },

  warnAfter: { group: 'alerts', field: duration, placeholder: '1h' },
  alertEmails: { group: 'alerts', field: list },
  retention: { group: 'alerts', field: duration, placeholder: '30d' },

  name: { group: 'about', field: text },
  owner: { group: 'about', field: text },
  tags: { group: 'about', field: list },
  initialState: { group: 'about', field: choice(t.states), only: 'newTasks', placeholder: t.states.active },
  description: { group: 'about', field: paragraph },
};

export const OPTION_NAMES = Object.keys(OPTIONS) as OptionName[];
