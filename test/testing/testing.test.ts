import { expect, test, vi } from 'vitest';
import { runProgram } from '../support/programs';
import suite from './suite.cjs';

suite({ test, expect, timers: vi });

test('the same tests pass under Jest', async () => {
  const config = JSON.stringify({ rootDir: __dirname, testMatch: ['**/under-jest.cjs'], transform: {} });
  const output = await runProgram(process.execPath, ['node_modules/jest/bin/jest.js', '-i', '--config', config]);
  expect(output).toMatch(/Tests: +(\d+) passed, \1 total/);
});
