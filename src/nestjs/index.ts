export type { TaskContext } from '../worker/context';
export { ScheduledTask } from '../worker/declare';
export { BelfryModule, type BelfryModuleOptions, BelfryWorker } from './module';
