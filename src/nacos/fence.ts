import { readOrCreate } from './app-record';
import type { Client } from './client';
import { NacosRefusal } from './errors';

/** A read that shows an earlier version is taken for a stale cache for this long, and then for a restored backup. */
const STALE_READ_MS = 5000;

export type Finishing = [workerId: string, taskId: string, since: number];
export type Returned = [taskId: string, shardTotal: number, slot: number, attempt: number, dueAt: number];

/** The record of one shard index. Times are epoch milliseconds. */
export interface Claim {
  /** Grows with every write, so that no content comes twice. */
  seq: number;
  /** Grows with every takeover. */
  term: number;
  owner: string | null;
  /** Slots up to here are taken: of slow tasks, and of fast tasks. */
  upTo: number;
  block: number;
  /** When the owner will write again. Null: it has nothing due. */
  next: number | null;
  /** The digest of the owner's catalog. Null: no task has a past to make up. */
  tasks: string | null;
  /** Slots up to here are not made up by a task with jitter: they may have run when it had another. */
  jitterSince: number;
  /** Registrations that let their turn go by. */
  passedOver: string[];
  /** The next slot of each slow `fixedDelay` task, as far as it is known. */
  delays: [taskId: string, slot: number][];
  /** Runs still going on earlier owners. */
  finishing: Finishing[];
  /** Attempts that earlier owners claimed, and have given back without starting them. */
  returned: Returned[];
}

/** Creating a record claims nothing, because its outcome cannot be trusted. */
const INERT: Claim = {
  seq: 0,
  term: 0,
  owner: null,
  upTo: 0,
  block: 0,
  next: null,
  tasks: null,
  jitterSince: 0,
  passedOver: [],
  delays: [],
  finishing: [],
  returned: [],
};

/** One record in Nacos. Every write is conditional on the content last seen, so a stale read can only make it fail. */
export class Fence {
  claim: Claim = INERT;
  /** False when the record has changed, or may have, since `claim` was taken. */
  isKnown = false;
  private content = '';
  private staleSince: number | undefined;

  constructor(private readonly dataId: string) {}

  async read(client: Client): Promise<void> {
    const content = await readOrCreate(client, this.dataId, () => JSON.stringify(INERT));
    const claim = this.parse(content);
    if (claim.seq < this.claim.seq) {
      this.staleSince ??= performance.now();
      if (performance.now() - this.staleSince < STALE_READ_MS) return;
    }
    this.keep(claim, content);
  }

  /** True only on a clear success. False: it was not written. After a throw, it may have been. */
  async write(client: Client, changes: Partial<Claim>): Promise<boolean> {
    const claim = { ...this.claim, ...changes, seq: this.claim.seq + 1 };
    const content = JSON.stringify(claim);
    this.isKnown = false;
    if (!(await client.replace(this.dataId, this.content, content))) return false;
    this.keep(claim, content);
    return true;
  }

  private keep(claim: Claim, content: string): void {
    [this.claim, this.content, this.isKnown, this.staleSince] = [claim, content, true, undefined];
  }

  private parse(content: string): Claim {
    try {
      const claim = JSON.parse(content) as Claim;
      const { seq, term, upTo, block, passedOver, delays, finishing, returned } = claim;
      const listsAreLists = [passedOver, delays, finishing, returned].every(Array.isArray);
      if (listsAreLists && [seq, term, upTo, block].every(Number.isSafeInteger)) return claim;
    } catch {
      // Reported below, like any other content that is not ours.
    }
    throw new NacosRefusal(`The Nacos config ${this.dataId} is not as Belfry wrote it. Delete it to start afresh`);
  }
}
