import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { checkLicences } from '../../scripts/licences';
import { startProgram } from '../support/programs';
import { createScratch } from '../support/scratch';

const lockfile = () => JSON.parse(readFileSync('package-lock.json', 'utf8'));

it.each([
  ['MIT', true],
  ['(MIT OR GPL-3.0-only)', true],
  ['(BSD-2-Clause AND Apache-2.0)', true],
  ['GPL-2.0-only OR (ISC AND MIT)', true],
  ['MIT AND GPL-3.0-only', false],
  ['(MIT OR ISC) AND MPL-2.0', false],
  ['LGPL-2.1-or-later', false],
  ['SEE LICENSE IN LICENSE.txt', false],
  ['UNLICENSED', false],
  [undefined, false],
])('%s is allowed: %s', (license, allowed) => {
  const { problems } = checkLicences({ '': { dependencies: { a: '1' } }, 'node_modules/a': { license } }, []);
  expect(problems).toHaveLength(allowed ? 0 : 1);
});

it('follows a bundled package to the copy that it would load, and ignores other development tools', () => {
  const packages = {
    '': {},
    'node_modules/charts': { license: 'MIT', dev: true, dependencies: { colours: '1' } },
    'node_modules/charts/node_modules/colours': { license: 'MIT', dev: true, dependencies: { maths: '1' } },
    'node_modules/colours': { license: 'MPL-2.0', dev: true },
    'node_modules/maths': { license: 'GPL-3.0-only', dev: true },
  };
  expect(checkLicences(packages, []).problems).toEqual([]);
  expect(checkLicences(packages, ['charts']).problems).toEqual(['node_modules/maths: GPL-3.0-only']);
});

it('passes on the lockfile, and fails once a deep dependency turns copyleft', async () => {
  const lock = lockfile();
  expect(checkLicences(lock.packages).problems).toEqual([]);

  lock.packages['node_modules/pg-protocol'].license = 'AGPL-3.0-only';
  const scratch = createScratch('licences');
  onTestFinished(scratch.remove);
  writeFileSync(join(scratch.path, 'package-lock.json'), JSON.stringify(lock));
  const check = startProgram(resolve('node_modules/.bin/tsx'), [resolve('scripts/licences.ts')], { cwd: scratch.path });
  expect(await check.ended).toBe(1);
  expect(check.output()).toContain('node_modules/pg-protocol: AGPL-3.0-only');
});
