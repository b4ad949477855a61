import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    // Tests run the build that ships, as Node loads it.
    server: { deps: { external: [/\/dist\//] } },
    // Most tests wait for a due time and use little CPU. The cap keeps the shared servers within their connections.
    maxWorkers: Math.min(2 * availableParallelism(), 8),
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
