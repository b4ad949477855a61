// What HTTP tasks and XXL-JOB executors need stored. Other tasks never touch these tables.
import { flag, id, integer, key, nullable, type RowOf, table, text, time, word } from './columns';

export const HOSTED_TABLES = {
  /** The workers that a task needs some server to host: an executor at `address`, or with none, one for HTTP calls. */
  belfryNeeds: table({ taskId: key, address: key, app: key }, ['taskId', 'address'], {
    app: { on: ['app', 'address'] },
  }),

  /** These are sent or signed with, so a hash will not do. */
  belfryAppSecrets: table(
    {
      app: key,
      kind: word<'http' | 'xxlJob'>(),
      value: text,
      /** The value that this one replaced at `changedAt`. */
      previous: nullable(text),
      changedAt: time,
    },
    ['app', 'kind'],
  ),

  /** Each an `XxlJobGroup`, as JSON. */
  belfryXxlJobGroups: table({ id: integer, definition: text }, ['id']),

  /** The XXL-JOB executors that have registered. */
  belfryExecutors: table(
    { workerId: key, app: key, address: text, /** It names its app in a header. */ namesApp: flag, registeredAt: time },
    ['workerId'],
  ),

  /** Gives an attempt the number by which an XXL-JOB executor knows it. Written before the attempt is sent. */
  belfryTickets: table(
    {
      logId: time,
      runId: id,
      attempt: integer,
      app: key,
      workerId: key,
      jobId: integer,
      sentAt: time,
      /** `ended` has its result, and goes once its log is copied. `abandoned` stays, in case a result comes after all. */
      state: word<'sent' | 'ended' | 'abandoned'>(),
    },
    ['logId'],
    { state: { on: ['state', 'workerId'] } },
  ),
};

export type NeedRow = RowOf<typeof HOSTED_TABLES.belfryNeeds>;
export type AppSecretRow = RowOf<typeof HOSTED_TABLES.belfryAppSecrets>;
export type ExecutorRow = RowOf<typeof HOSTED_TABLES.belfryExecutors>;
export type Ticket = RowOf<typeof HOSTED_TABLES.belfryTickets>;
