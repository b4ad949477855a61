// Node programs that a test kills, freezes and restarts, on hosts whose clocks it sets. Works outside vitest too.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Scratch } from './scratch';
import { program, suites } from './system';

/** The system's monotonic clock in milliseconds. Every process reads the same one, and no `HostClock` moves it. */
export const monotonic = (): number => Number(process.hrtime.bigint() / 1000n) / 1000;

/** The wall clock of the processes that are started with `env`. They see a change within a second. */
export class HostClock {
  offset = 0;
  readonly env: Record<string, string>;

  constructor(private readonly file: string) {
    this.set(0);
    this.env = {
      LD_PRELOAD: program(suites.faketime.programs[0]!),
      FAKETIME_TIMESTAMP_FILE: file,
      FAKETIME_CACHE_DURATION: '1',
      FAKETIME_DONT_FAKE_MONOTONIC: '1',
      FAKETIME_FORCE_MONOTONIC_FIX: '0',
      NO_FAKE_STAT: '1',
    };
  }

  /** Whole seconds ahead of the true time, in milliseconds. */
  set(offset: number): void {
    this.offset = offset;
    writeFileSync(`${this.file}.next`, `${offset < 0 ? '' : '+'}${offset / 1000}\n`);
    renameSync(`${this.file}.next`, this.file);
  }
}

/** One life of a process. */
export interface Life {
  pid: number;
  /** On the monotonic clock. */
  endedAt?: number;
  end?: number | NodeJS.Signals;
  /** The signal that the test sent to end it. */
  sent?: NodeJS.Signals;
}

export class NodeProcess {
  readonly lives: Life[] = [];
  readonly logFile: string;
  private child: ChildProcess | undefined;

  constructor(
    readonly name: string,
    private readonly scratch: Scratch,
    private readonly args: string[],
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.logFile = join(scratch.path, `${name}.log`);
    writeFileSync(this.logFile, '');
  }

  get running(): boolean {
    return this.child !== undefined;
  }

  get life(): Life {
    return this.lives.at(-1)!;
  }

  /** What all its lives have printed. */
  log(): string {
    return readFileSync(this.logFile, 'utf8');
  }

  /** Does nothing if it is running. */
  start(): void {
    if (this.child) return;
    const output = openSync(this.logFile, 'a');
    const child = spawn(process.execPath, this.args, {
      cwd: this.scratch.path,
      env: this.env,
      stdio: ['ignore', output, output],
    });
    closeSync(output);
    this.scratch.adopt(child);
    const life: Life = { pid: child.pid! };
    this.lives.push(life);
    this.child = child.once('exit', (code, signal) => {
      Object.assign(life, { endedAt: monotonic(), end: code ?? signal });
      this.child = undefined;
    });
  }

  kill(): Promise<void> {
    return this.end('SIGKILL');
  }

  stop(): Promise<void> {
    return this.end('SIGTERM');
  }

  freeze(): void {
    this.child?.kill('SIGSTOP');
  }

  thaw(): void {
    this.child?.kill('SIGCONT');
  }

  private async end(signal: NodeJS.Signals): Promise<void> {
    if (!this.child) return;
    const exited = once(this.child, 'exit');
    this.life.sent = signal;
    this.child.kill(signal);
    await exited;
  }
}
