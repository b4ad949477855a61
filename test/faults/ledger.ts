// What really happened, as the handlers of worker.mjs wrote it. Times are true epoch milliseconds.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { monotonic } from '../support/processes';

export interface Start {
  runId: string;
  attempt: number;
  taskId: string;
  slot: number;
  shard: number;
  params?: any;
  inputs?: Record<string, string[]> | null;
  workerId: string;
  at: number;
  endedAt?: number;
  outcome?: 'returned' | 'threw';
}

export interface LedgerWorker {
  id: string;
  name: string;
  pid: number;
  statuses: { at: number; status: string }[];
}

/** The largest of many readings, since `Date.now` rounds down and any one may be held up. */
const EPOCH = Math.max(...Array.from({ length: 20_000 }, () => Date.now() - monotonic()));

export const trueTime = (at = monotonic()): number => at + EPOCH;

export function readLedger(folder: string): { starts: Start[]; workers: LedgerWorker[] } {
  const starts: Start[] = [];
  const workers: LedgerWorker[] = [];
  for (const file of readdirSync(folder).filter((name) => name.endsWith('.ledger'))) {
    const [name, pid] = file.split('.');
    const worker: LedgerWorker = { id: '', name, pid: Number(pid), statuses: [] };
    const going = new Map<string, Start>();
    // What follows the last line break is still being written.
    for (const line of readFileSync(join(folder, file), 'utf8').split('\n').slice(0, -1)) {
      const [kind, time, ...facts] = JSON.parse(line);
      const at = trueTime(time);
      const key = `${facts[0]}/${facts[1]}`;
      if (kind === 'start') {
        const [runId, attempt, taskId, slot, shard, params, inputs] = facts;
        const start = { runId, attempt, taskId, slot, shard, params, inputs, workerId: worker.id, at };
        starts.push(start);
        going.set(key, start);
      } else if (kind === 'end') {
        Object.assign(going.get(key) ?? {}, { endedAt: at, outcome: facts[2] });
        going.delete(key);
      } else if (kind === 'worker') {
        worker.id = facts[0];
        workers.push(worker);
      } else {
        worker.statuses.push({ at, status: facts[0] });
      }
    }
  }
  return { starts: starts.sort((a, b) => a.at - b.at), workers };
}
