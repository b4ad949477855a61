import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { onTestFinished } from 'vitest';
import { TOKEN } from '../support/belfry';
import { userEnvironment } from '../support/programs';

export const MAIN = resolve('dist/cli/main.js');

interface Setting {
  env?: Record<string, string>;
  cwd?: string;
  input?: string;
}

/** Starts `belfry`. Its output grows in `seen`, and `ended` adds the exit code. */
export function startBelfry(args: string[], { env, cwd, input }: Setting = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], { env: userEnvironment({ TZ: 'UTC', ...env }), cwd });
  onTestFinished(() => void child.kill());
  const seen = { out: '', err: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (seen.out += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (seen.err += text));
  child.stdin.end(input);
  return { child, seen, ended: once(child, 'close').then(([code]) => ({ code, ...seen })) };
}

/** `belfry`, run to its end against this server. */
export function belfryAt(url: string) {
  const env = { BELFRY_URL: url, BELFRY_TOKEN: TOKEN };
  const run = (...args: string[]) => startBelfry(args, { env }).ended;
  async function json(...args: string[]) {
    const { code, out, err } = await run(...args, '--json');
    if (code !== 0) throw new Error(err);
    return JSON.parse(out);
  }
  return Object.assign(run, { json, env });
}
