// Plain JavaScript, because on a fresh clone nothing that runs TypeScript is installed yet.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const installedAt = changedAt('node_modules/.package-lock.json');

if (installedAt < changedAt('package-lock.json')) {
  console.log('Installing dependencies');
  // `ci` would throw away a compiled SQLite. That is the only install script needed, and prepare.ts runs it.
  const command = installedAt ? ['install', '--no-save'] : ['ci'];
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  const npm = spawnSync(process.execPath, [process.env.npm_execpath, ...command, ...flags], { stdio: 'inherit' });
  process.exitCode = npm.status ?? 1;
}
