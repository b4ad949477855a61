export { type Client, type ClientOptions, createClient } from './client/client';
export { ApiError } from './client/request';
export type * from './protocol/access';
export type * from './protocol/alerts';
export type * from './protocol/api';
export type * from './protocol/bulk';
export type * from './protocol/chains';
export type * from './protocol/documents';
export type * from './protocol/overview';
export { nextFireTimes } from './schedule/next-fire-times';
export { DefinitionError } from './task/check';
export { LIMITS } from './task/limits';
export type {
  DependsOn,
  Duration,
  Instant,
  MisfirePolicy,
  OverlapPolicy,
  Routing,
  TaskOptions,
  TaskState,
} from './task/options';
export type { TaskDefaults } from './worker/collect';
export type { TaskContext, TaskHandler, TaskLog } from './worker/context';
export type { Coordinator } from './worker/coordinator';
export { type DeclaredTask, ScheduledTask, task, type TaskDecorator } from './worker/declare';
export type { FinishedRun, RunInfo, SkippedRun, WorkerEvents, WorkerStatus } from './worker/events';
export type { Logger } from './worker/logger';
export type { WorkerOptions } from './worker/options';
export { startWorker, type Worker } from './worker/worker';
