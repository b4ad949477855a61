import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { userEnvironment } from '../support/programs';

/** Commits the working tree, as it is now, to a new repository, and returns its git URL. */
export function snapshotRepository(folder: string): string {
  const repository = join(folder, 'belfry.git');
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', '-c', 'commit.gpgsign=false'];
  const git = (...args: string[]) =>
    execFileSync('git', [...identity, `--git-dir=${repository}`, '--work-tree=.', ...args], { stdio: 'pipe' });
  execFileSync('git', ['init', '--quiet', '--bare', repository]);
  git('add', '--all');
  git('commit', '--no-verify', '--message', 'Snapshot');
  return `file://${repository}`;
}

/**
 * An environment in which npm runs every install script as it would for a user, but SQLite's script finds this
 * clone's binary in the place that it looks before downloading or compiling one.
 */
export function installEnvironment(folder: string): NodeJS.ProcessEnv {
  const sqlite = resolve('node_modules/better-sqlite3');
  const binary = 'build/Release/better_sqlite3.node';
  const prebuilds = join(folder, 'prebuilds');
  mkdirSync(prebuilds);
  if (existsSync(join(sqlite, binary))) {
    const { version } = JSON.parse(readFileSync(join(sqlite, 'package.json'), 'utf8'));
    const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
    execFileSync('tar', ['-czf', join(prebuilds, name), '-C', sqlite, binary]);
  }
  return userEnvironment({
    npm_config_better_sqlite3_local_prebuilds: prebuilds,
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
  });
}
