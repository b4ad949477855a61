import { createHash } from 'node:crypto';
import type { Schedule } from '../schedule/schedule';
import type { Definition } from '../task/options';
import { compileTask, type Task } from '../task/task';
import { shardTotal } from '../worker/local/runs';
import { readOrCreate } from './app-record';
import type { Client } from './client';

/** A task with slots closer together than this is claimed in blocks. */
const FAST_MS = 10_000;
/** Cron's seconds repeat every minute, and a minute has room for six slow slots. */
const GAPS_TRIED = 7;
/** Any instant would do, as long as every instance takes the same. */
const ORIGIN = Date.UTC(2026, 0, 1);

export interface Entry {
  task: Task;
  fast: boolean;
  /** Changes with anything that changes the task's slots. */
  print: string;
}

/**
 * This instance's scheduled tasks. Their prints are stored once, under their digest, and a claim names that digest.
 * So a successor with other code can tell which tasks have slots to make up, and which are new and have no past.
 */
export class Catalog {
  readonly entries: Entry[];
  readonly digest: string;
  readonly shards: number;
  private readonly content: string;

  constructor(
    private readonly name: string,
    definitions: Definition[],
    timeZone: string,
  ) {
    this.entries = definitions.flatMap((definition): Entry[] => {
      const task = compileTask(definition, timeZone);
      if (!task.schedule) return [];
      const { taskId, cron, dialect, fixedRate, fixedDelay, at, startAt, endAt } = definition;
      const fast = isFast(task.schedule);
      const zone = cron && (definition.timeZone ?? timeZone);
      const slots = [
        taskId,
        cron,
        dialect,
        zone,
        fixedRate,
        fixedDelay,
        at,
        startAt,
        endAt,
        shardTotal(task),
        fast,
        task.jitter,
      ];
      return [{ task, fast, print: hash(JSON.stringify(slots), 'base64url').slice(0, 10) }];
    });
    this.content = JSON.stringify(this.entries.map(({ print }) => print));
    this.digest = hash(this.content, 'hex').slice(0, 16);
    this.shards = this.entries.reduce((most, { task }) => Math.max(most, shardTotal(task)), 1);
  }

  async publish(client: Client): Promise<void> {
    await readOrCreate(client, this.dataId(this.digest), () => this.content);
  }

  /** Tells which entries were also in the catalog with that digest. */
  async sharedWith(client: Client, digest: string | null): Promise<(entry: Entry) => boolean> {
    if (digest === this.digest) return () => true;
    const content = digest === null ? undefined : await client.read(this.dataId(digest));
    const prints = new Set(JSON.parse(content ?? '[]') as string[]);
    return ({ print }) => prints.has(print);
  }

  private dataId(digest: string): string {
    return `${this.name}::tasks-${digest}`;
  }
}

function hash(text: string, encoding: 'hex' | 'base64url'): string {
  return createHash('sha256').update(text).digest(encoding);
}

function isFast(schedule: Schedule): boolean {
  if (schedule.delay !== undefined) return schedule.delay < FAST_MS;
  let slot = schedule.next(ORIGIN);
  for (let gaps = 0; slot !== undefined && gaps < GAPS_TRIED; gaps++) {
    const next = schedule.next(slot);
    if (next !== undefined && next - slot < FAST_MS) return true;
    slot = next;
  }
  return false;
}
