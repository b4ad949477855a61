import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { freePort } from '../../support/ports';
import type { Scratch } from '../../support/scratch';
import { program } from '../../support/system';
import { executorCommand, type Version } from './builds';

/** For a hook that starts one: the first time, Maven has much to fetch. */
export const START_TIMEOUT = 600_000;

export type JavaExecutor = Awaited<ReturnType<typeof startJavaExecutor>>;

/** It listens on every interface whatever it is told, so `token` must be random. It ends with the scratch folder. */
export async function startJavaExecutor(
  version: Version,
  scratch: Scratch,
  options: { centre: string; app: string; token: string; port?: number | undefined },
) {
  const port = options.port ?? (await freePort());
  const logs = join(scratch.path, `logs-${port}`);
  const small = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xmx128m'];
  const args = [...small, ...(await executorCommand(version)), options.centre, options.app, String(port), logs];
  const child = spawn(program('java'), args, { env: { ...process.env, XXL_JOB_TOKEN: options.token } });
  scratch.adopt(child);
  const exited = once(child, 'exit');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
  return {
    port,
    logs,
    output: () => output,
    stop: () => (child.stdin.end(), exited),
    kill: () => (child.kill('SIGKILL'), exited),
  };
}
