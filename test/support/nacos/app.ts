import { type ChildProcess, fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createScratch } from '../scratch';
import { waitFor } from '../wait';

export interface Line {
  by: string;
  taskId: string;
  shard: number;
  attempt: number;
  slot: number;
  at: number;
}

export interface Instance {
  name: string;
  child: ChildProcess;
  ready: boolean;
  isLeader: boolean;
  hasLed: boolean;
  output: string;
}

/** An app of its own name, whose instances are processes that share a ledger. */
export class App {
  readonly name = `app-${randomBytes(4).toString('hex')}`;
  readonly scratch = createScratch('nacos-app');
  readonly ledger = join(this.scratch.path, 'ledger');
  readonly instances: Instance[] = [];

  constructor(private readonly tasks: object[]) {
    writeFileSync(this.ledger, '');
  }

  async start(name: string, options: object, extra?: { clockAhead?: number; copies?: number }): Promise<Instance> {
    const config = JSON.stringify({ name, app: this.name, ledger: this.ledger, options, tasks: this.tasks, ...extra });
    const child = fork('test/support/nacos/instance.cjs', [config], { execArgv: [], silent: true });
    this.scratch.adopt(child);
    const instance = { name, child, ready: false, isLeader: false, hasLed: false, output: '' };
    this.instances.push(instance);
    child.on('message', (state) => Object.assign(instance, state));
    for (const stream of [child.stdout!, child.stderr!]) stream.on('data', (data) => (instance.output += data));
    await this.until(() => instance.ready);
    return instance;
  }

  lines(filter: Partial<Line> = {}): Line[] {
    const whole = readFileSync(this.ledger, 'utf8').split('\n').slice(0, -1);
    const matches = (line: Line): boolean =>
      Object.entries(filter).every(([key, value]) => line[key as keyof Line] === value);
    return whole.map((text) => JSON.parse(text)).filter(matches);
  }

  /** The first matching run of a slot that is not yet due. */
  next(filter: Partial<Line> = {}): Promise<Line> {
    const now = Date.now();
    return this.until(() => this.lines(filter).find(({ slot }) => slot > now));
  }

  until<T>(condition: () => T | false | undefined): Promise<T> {
    const state = (): string => this.instances.map(({ name, output }) => `${name}:\n${output}`).join('\n');
    const message = (): string => `${condition}\n${state()}\n${JSON.stringify(this.lines().slice(-6))}`;
    return waitFor(condition, { timeout: 60_000, interval: 50, message });
  }

  /** The attempts that started more than once. */
  repeats(): string[] {
    const keys = this.lines().map(({ taskId, shard, slot, attempt }) => `${taskId} ${shard} ${slot} ${attempt}`);
    const seen = new Set<string>();
    return keys.filter((key) => seen.has(key) || !seen.add(key));
  }
}
