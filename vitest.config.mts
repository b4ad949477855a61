import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { allDatabases, databases } from './test/support/database-kinds';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    // Tests run the build that ships, as Node loads it.
    server: { deps: { external: [/\/dist\//] } },
    // Most tests wait for a due time and use little CPU. The cap keeps the shared servers within their connections.
    maxWorkers: Math.min(3 * availableParallelism(), 8),
    // A file that is only about absent databases has no tests, which vitest would count as a failure.
    passWithNoTests: databases.length < allDatabases.length,
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
