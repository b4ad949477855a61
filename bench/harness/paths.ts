import { join } from 'node:path';

/** The repository's root. This file runs from bench/build/bench/harness. */
export const ROOT = join(__dirname, '../../../..');
export const RESULTS = join(ROOT, 'bench/results');
