import { now } from '../harness/clock.js';
import { serve } from '../harness/remote.js';
import { loadSdk } from './sdk.js';

const methods = {
  load(): { ms: number; mb: number } {
    const before = process.memoryUsage.rss();
    const began = now();
    loadSdk();
    return { ms: now() - began, mb: (process.memoryUsage.rss() - before) / 2 ** 20 };
  },
};

export type LoadMethods = typeof methods;
serve(methods);
