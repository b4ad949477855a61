import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { freePort } from '../support/ports';
import { runProgram, startProgram, userEnvironment } from '../support/programs';
import { createScratch } from '../support/scratch';
import { canRun } from '../support/system';
import { waitFor } from '../support/wait';
import { installEnvironment, snapshotRepository } from './support';

// Enough to compile SQLite, as an install must when the registry has a newer version than the lockfile.
const TIMEOUT = 600_000;
const TOKEN = 'a-token-for-the-install-test';
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const scratch = createScratch('install');
const env = installEnvironment(scratch.path);
afterAll(() => scratch.remove());

let packed: Promise<unknown> | undefined;

async function tarball(name: string) {
  // Not `npm run pack`, which would rebuild dist/ under the other tests.
  await (packed ??= runProgram(process.execPath, ['--import', 'tsx', 'scripts/pack.ts', scratch.path]));
  return join(scratch.path, `${name}-${manifest.version}.tgz`);
}

async function install(folder: string, source: string) {
  const cwd = join(scratch.path, folder);
  mkdirSync(cwd);
  const nodeTypes = `@types/node@${manifest.devDependencies['@types/node']}`;
  // npm 12 refuses git URLs unless told otherwise.
  await runProgram('npm', ['install', '--prefix', cwd, source, nodeTypes], {
    cwd,
    env: { ...env, npm_config_allow_git: 'all' },
  });
  return cwd;
}

/** Starts a server in `cwd`, and sees the installed package run a decorated task under `require` and `import`. */
async function expectTasksToRun(cwd: string, name: string, belfry: string[]) {
  const source = readFileSync('test/package/consumer/app.ts', 'utf8').replace("'belfry'", `'${name}'`);
  const subpaths = subpathsOf(cwd, name).map((path, index) => `export type * as Subpath${index} from '${path}';\n`);
  for (const file of ['app.cts', 'app.mts']) writeFileSync(join(cwd, file), source + subpaths.join(''));
  const flags = ['--strict', '--target', 'es2023', '--module', 'nodenext', '--types', 'node'];
  await runProgram(resolve('node_modules/.bin/tsc'), [...flags, 'app.cts', 'app.mts'], { cwd });
  for (const path of subpathsOf(cwd, name)) await runProgram(process.execPath, ['-e', `require('${path}')`], { cwd });

  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const settings = { cwd, env: userEnvironment({ BELFRY_URL: url, BELFRY_TOKEN: TOKEN, BELFRY_ADMIN_TOKEN: TOKEN }) };
  const server = startProgram(belfry[0]!, [...belfry.slice(1), 'server', '--port', String(port)], settings);
  for (const file of ['app.cjs', 'app.mjs']) {
    const app = startProgram(process.execPath, [file, file], settings);
    const run = await waitFor(
      async () => {
        const headers = { authorization: `Bearer ${TOKEN}` };
        const response = await fetch(`${url}/api/v1/runs?taskId=${file}&status=succeeded`, { headers });
        return (await response.json()).items[0];
      },
      { interval: 100, message: () => `a run of ${file}:\n${server.output()}\n${app.output()}` },
    );
    expect(run).toMatchObject({ taskId: file, result: { attempt: 1 } });
  }
}

/** The package's entry points, but for the one that needs Nest installed. */
function subpathsOf(cwd: string, name: string) {
  const { exports } = JSON.parse(readFileSync(join(cwd, 'node_modules', name, 'package.json'), 'utf8'));
  return Object.keys(exports)
    .filter((path) => path !== './package.json' && path !== './nestjs')
    .map((path) => name + path.slice(1));
}

it('runs tasks from the belfry tarball', { timeout: TIMEOUT }, async () => {
  const cwd = await install('tarball', await tarball('belfry'));
  await expectTasksToRun(cwd, 'belfry', [join(cwd, 'node_modules/.bin/belfry')]);
});

it('runs tasks from the belfry-worker tarball, which brings only ws', { timeout: TIMEOUT }, async () => {
  const cwd = await install('worker', await tarball('belfry-worker'));
  const installed = readdirSync(join(cwd, 'node_modules')).filter((entry) => !entry.startsWith('.'));
  // The first and third are Node's types, which the test added.
  expect(installed).toEqual(['@types', 'belfry-worker', 'undici-types', 'ws']);
  const expected = subpathsOf(cwd, 'belfry-worker').map((path) => path.replace('belfry-worker', '.'));
  expect(expected).toEqual(Object.keys(manifest.exports).filter((path) => !/server|nestjs|package/.test(path)));
  await expectTasksToRun(cwd, 'belfry-worker', [process.execPath, resolve('dist/cli/main.js')]);

  const nest = ['@nestjs/core', '@nestjs/common'].map((peer) => `${peer}@${manifest.devDependencies[peer]}`);
  await runProgram('npm', ['install', ...nest], { cwd, env });
  const probe = "typeof require('belfry-worker/nestjs').BelfryModule.forRoot";
  expect(await runProgram(process.execPath, ['-p', probe], { cwd })).toContain('function');
});

it.runIf(canRun('package'))('runs tasks from a git URL', { timeout: TIMEOUT }, async () => {
  const cwd = await install('git', `git+${snapshotRepository(scratch.path)}`);
  await expectTasksToRun(cwd, 'belfry', [join(cwd, 'node_modules/.bin/belfry')]);
});
