import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface Scratch {
  path: string;
  /** Ties a process, and its descendants, to the folder's life. */
  adopt(child: ChildProcess): void;
  /** Kills the adopted processes and deletes the folder. */
  remove(): Promise<void>;
}

// Each line of input lists the live processes. Input ends when the owner says so, or dies.
const JANITOR = `
while read -r line; do pids=$line; done
end() { kill -STOP "$1"; for child in $(pgrep -P "$1"); do end "$child"; done; kill -KILL "$1"; }
for pid in $pids; do end "$pid"; done
rm -rf "$1" || { sleep 1; rm -rf "$1"; }`;

/** A temporary folder that goes, with the processes it adopted, even if this process is killed. */
export function createScratch(name: string): Scratch {
  const path = mkdtempSync(join(tmpdir(), `belfry-${name}-`));
  const janitor = spawn('sh', ['-c', JANITOR, 'janitor', path], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const finished = once(janitor, 'exit');
  janitor.unref();
  (janitor.stdin as Socket).unref();
  const pids = new Set<number | undefined>();
  const report = (): unknown => janitor.stdin.writable && janitor.stdin.write(`${[...pids].join(' ')}\n`);

  return {
    path,
    adopt(child) {
      pids.add(child.pid);
      report();
      child.once('exit', () => {
        pids.delete(child.pid);
        report();
      });
    },
    async remove() {
      janitor.ref();
      janitor.stdin.end();
      await finished;
    },
  };
}

export function childrenOf(pid: number): number[] {
  const { stdout } = spawnSync('pgrep', ['-P', String(pid)], { encoding: 'utf8' });
  return stdout.split('\n').filter(Boolean).map(Number);
}

/** Signals a process that may just have ended. */
export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}
