import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect } from 'vitest';
import { type Program, startProgram, userEnvironment } from '../support/programs';
import { compileProject } from '../worker/compile';

export const NEST_VERSIONS = [
  ['11', 'node_modules/@nestjs'],
  ['12', 'test/nestjs/nest12/node_modules/@nestjs'],
];

/** What app.ts prints up to the end of its drain, and then as its providers close. */
export const DRAINED = ['bootstrapped while connecting', 'ready', 'going', 'draining', 'done'];
export const CLOSED = ['root closed', 'billing closed', 'database closed'];

export async function compileNestApp(folder: string, major: string, nest: string): Promise<void> {
  expect(JSON.parse(readFileSync(join(nest, 'core/package.json'), 'utf8')).version.split('.')[0]).toBe(major);
  await compileProject(
    folder,
    { 'app.ts': readFileSync('test/nestjs/app.ts', 'utf8') },
    { experimentalDecorators: true, emitDecoratorMetadata: true },
    { '@nestjs': nest, 'reflect-metadata': 'node_modules/reflect-metadata' },
  );
}

export function startNestApp(folder: string, variant: string, variables: Record<string, string>): Program {
  const env = userEnvironment({ NODE_NO_WARNINGS: '1', NODE_PATH: resolve('node_modules'), ...variables });
  return startProgram(process.execPath, [join(folder, 'app.js'), variant], { env });
}
