import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { onTestFinished } from 'vitest';
import { TOKEN } from '../support/belfry';
import { userEnvironment } from '../support/programs';
import { createScratch } from '../support/scratch';

export const MAIN = resolve('dist/cli/main.js');

/** Runs the command line to its end. With no server, it has no token either. */
export function belfry(server: { url: string } | undefined, ...args: string[]) {
  const env = userEnvironment(server && { BELFRY_URL: server.url, BELFRY_TOKEN: TOKEN });
  return new Promise<{ code: unknown; out: string; err: string }>((done) =>
    execFile(process.execPath, [MAIN, ...args], { env, cwd: scratchFolder() }, (error, out, err) =>
      done({ code: error?.code ?? 0, out, err }),
    ),
  );
}

export function scratchFolder() {
  const scratch = createScratch('rollout');
  onTestFinished(scratch.remove);
  return scratch.path;
}

export function fileWith(text: string | Buffer, name = 'tasks.yaml') {
  const path = join(scratchFolder(), name);
  writeFileSync(path, text);
  return path;
}
