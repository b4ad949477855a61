import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { createScratch } from '../support/scratch';

const workerFolders = ['schedule', 'task', 'protocol', 'worker', 'client', 'nacos', 'nestjs', 'testing'];
const layout = [...workerFolders, ...'store access engine executors alerts importers api server cli'.split(' ')];

/** Lints made-up files with the project's settings, and returns the findings. */
function lint(files: Record<string, string>): { filename: string; code: string }[] {
  const scratch = createScratch('lint');
  onTestFinished(scratch.remove);
  for (const name of ['.oxlintrc.json', 'tsconfig.json']) copyFileSync(name, join(scratch.path, name));
  symlinkSync(resolve('node_modules'), join(scratch.path, 'node_modules'));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(scratch.path, name)), { recursive: true });
    writeFileSync(join(scratch.path, name), text);
  }
  const options = { cwd: scratch.path, encoding: 'utf8' } as const;
  return JSON.parse(spawnSync(resolve('node_modules/.bin/oxlint'), ['-f', 'json', 'src'], options).stdout).diagnostics;
}

it('refuses exactly the imports that the layout forbids', () => {
  const cases = layout.flatMap((from, position) => [
    ...layout.map((to, index) => ({ from, source: `../${to}/part`, allowed: index <= position })),
    { from, source: 'node:fs/promises', allowed: true },
    { from, source: 'ws', allowed: true },
    { from, source: 'zod', allowed: !workerFolders.includes(from) },
    { from, source: '@nestjs/core', allowed: from === 'nestjs' || !workerFolders.includes(from) },
    { from, source: 'kysely', allowed: from !== 'engine' && !workerFolders.includes(from) },
  ]);
  const files = cases.map(({ from, source }, index) => [`src/${from}/${index}.ts`, `export { a } from '${source}';\n`]);
  const refused = lint(Object.fromEntries(files))
    .filter(({ code }) => code.includes('no-restricted-imports'))
    .map(({ filename }) => filename);
  expect(cases.filter(({ allowed }, index) => allowed === refused.includes(files[index]![0]!))).toEqual([]);
});

it('finds a dropped promise, a missing return type and a long file', () => {
  const findings = lint({
    'src/task/promise.ts': 'declare function save(): Promise<void>;\nsave();\nexport const saved = true;\n',
    'src/task/type.ts': 'export function one() {\n  return 1;\n}\n',
    'src/task/long.ts': Array.from({ length: 401 }, (_, line) => `export const a${line} = 1;\n`).join(''),
  });
  expect(findings.map(({ code }) => /\((.*)\)/.exec(code)![1]).toSorted()).toEqual([
    'explicit-function-return-type',
    'max-lines',
    'no-floating-promises',
  ]);
});
