import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { createScratch } from './scratch';
import { waitFor } from './wait';

export interface Program {
  child: ChildProcess;
  /** Standard output and error so far. */
  output(): string;
  /** Resolves when the output matches. Rejects, with the output, if the program ends first. */
  printed(pattern: RegExp, timeout?: number): Promise<void>;
  /** The exit code or the signal, once the program and all that share its output have ended. */
  ended: Promise<number | NodeJS.Signals>;
}

/** The environment of a user's shell: nothing from the npm script that runs the tests, and no Belfry setting. */
export function userEnvironment(extra?: Record<string, string>): NodeJS.ProcessEnv {
  const ours = /^(BELFRY_|VITEST|NODE_ENV$|npm_(?!config_)|npm_config_local_prefix$)/;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !ours.test(name)));
  const path = env.PATH?.split(':').filter((folder) => !folder.endsWith('node_modules/.bin'));
  return { ...env, PATH: path?.join(':'), ...extra };
}

/** Starts a program that ends with the current test at the latest. */
export function startProgram(command: string, args: string[], options?: SpawnOptions): Program {
  const scratch = createScratch('program');
  onTestFinished(scratch.remove);
  const child = spawn(command, args, { env: userEnvironment(), ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  scratch.adopt(child);
  let output = '';
  let closed = false;
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));

  return {
    child,
    output: () => output,
    ended: once(child, 'close').then(([code, signal]) => {
      closed = true;
      return code ?? signal;
    }),
    async printed(pattern, timeout) {
      await waitFor(() => closed || pattern.test(output), { timeout, message: () => `${pattern} in:\n${output}` });
      if (!pattern.test(output)) throw new Error(`${command} ended without printing ${pattern}:\n${output}`);
    },
  };
}

/** Runs a program to its end and returns its output. Throws, with the output, unless it succeeds. */
export async function runProgram(command: string, args: string[], options?: SpawnOptions): Promise<string> {
  const program = startProgram(command, args, options);
  const end = await program.ended;
  if (end !== 0) throw new Error(`${command} ${args.join(' ')} ended with ${end}:\n${program.output()}`);
  return program.output();
}
