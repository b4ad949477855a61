import { spawnSync, type SpawnSyncOptions } from 'node:child_process';

/** A failure whose message says everything, so that a stack would only be noise. */
export class ScriptError extends Error {}

/** Runs a script's body, and turns a `ScriptError` into a message and an exit code. */
export function main(body: () => void | Promise<void>): void {
  Promise.resolve()
    .then(body)
    .catch((error: unknown) => {
      console.error(error instanceof ScriptError ? error.message : error);
      process.exitCode = 1;
    });
}

/** Runs a command on this terminal, and says whether it succeeded. */
export function succeeds(command: string, args: string[], options?: SpawnSyncOptions): boolean {
  return spawnSync(command, args, { stdio: 'inherit', ...options }).status === 0;
}

/** Runs the npm that started this script, which needs no shell on any system. */
export function npm(args: string[], options?: SpawnSyncOptions): void {
  const path = process.env.npm_execpath;
  const ok = path ? succeeds(process.execPath, [path, ...args], options) : succeeds('npm', args, options);
  if (!ok) throw new ScriptError(`npm ${args.join(' ')} failed`);
}
