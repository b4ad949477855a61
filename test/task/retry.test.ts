import { expect, test } from 'vitest';
import { LIMITS } from '../../dist/index.js';
import { retryDelay } from '../../dist/task/retry.js';
import { compileTask } from '../../dist/task/task.js';

test.each([
  [0, 0],
  [1, 300_000],
])('a backoff from %d ms is %d ms once its factor has overflowed', (initial, expected) => {
  const task = compileTask({ taskId: 'job', retries: LIMITS.retries, backoff: { initial, factor: 100 } }, 'UTC');
  expect(retryDelay(task, LIMITS.retries, 'failed')).toBe(expected);
});
