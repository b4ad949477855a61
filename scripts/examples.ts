import { join } from 'node:path';
import { ScriptError, succeeds } from './commands';

/** Compiles an example against dist/, and returns its entry. Not tsx, which lacks the metadata that Nest needs. */
export function buildExample(name: string): string {
  if (!succeeds(process.execPath, ['node_modules/typescript/bin/tsc', '-p', join('examples', name)])) {
    throw new ScriptError(`examples/${name} does not compile`);
  }
  return join('examples', name, 'build', 'main.js');
}
