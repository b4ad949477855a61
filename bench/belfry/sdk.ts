import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as Sdk from '../../dist/index.js';
import { ROOT } from '../harness/paths.js';

export type { TaskContext } from '../../dist/index.js';

export const APP = 'bench';

/** Loads the built package by its name, as a user's program does. */
export function loadSdk(): typeof Sdk {
  return createRequire(join(ROOT, 'package.json'))('belfry') as typeof Sdk;
}
