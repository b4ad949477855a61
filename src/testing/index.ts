export type { TestRun } from './records';
export { runTask, type RunTaskOptions } from './run-task';
export { createTestWorker, type TestWorker, type TestWorkerOptions } from './test-worker';
