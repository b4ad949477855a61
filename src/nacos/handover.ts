import { laneName } from '../task/lanes';
import type { Task } from '../task/task';
import { type LocalRun, type LocalRuns, shardTotal } from '../worker/local/runs';
import type { Claim, Finishing, Returned } from './fence';
import type { Link } from './link';

/** Keeps the record small. Waiting runs beyond this many are cancelled. */
const MOST_RETURNED = 1000;

/**
 * What passes through a record from one owner to the next, besides the slots.
 * Runs that are still going keep their lanes shut on the successor. Runs that were waiting move to it.
 */
export class Handover {
  /** Withdrawn here, and not yet offered to the record. */
  private waiting: LocalRun[] = [];
  private shut = new Set<string>();

  constructor(
    private readonly runs: LocalRuns,
    private readonly link: Link,
    private readonly workerId: string,
    private readonly shard: number,
  ) {}

  hasGate(lane: string): boolean {
    return !this.shut.has(lane);
  }

  /** For the owner: the runs of earlier owners that are still going, unless those have left the list. */
  othersFinishing({ finishing }: Claim): Finishing[] {
    const { roster, isListed } = this.link;
    return finishing.filter(([workerId]) => workerId !== this.workerId && (!isListed || roster.find(workerId)));
  }

  /** For the owner. Returns whether any lane is shut. */
  followGates(claim: Claim): boolean {
    const finishing = this.othersFinishing(claim);
    const before = this.shut;
    this.shut = new Set(finishing.map(([, taskId]) => laneName(taskId, this.shard)));
    for (const [, taskId, since] of finishing) this.runs.busyElsewhere(taskId, this.shard, since);
    for (const lane of before) if (!this.shut.has(lane)) this.runs.gateOpened(lane);
    return finishing.length > 0;
  }

  /** For the owner, once a write of its own has taken these out of the record. */
  adopt(returned: Returned[], tasks: ReadonlyMap<string, Task>): void {
    for (const [taskId, total, slot, attempt, dueAt] of returned) {
      const task = tasks.get(taskId);
      if (task && shardTotal(task) === total) {
        const slotDueAt = attempt === 1 ? slot : undefined;
        this.runs.enterWhenDue(this.runs.prepare(task, this.shard, slot, { attempt, dueAt, slotDueAt }));
      } else {
        this.runs.report(taskId, slot, 'cancelled', 'it was handed to an instance on which the task is not the same');
      }
    }
  }

  /** For an instance that does not own the record. */
  withdraw(): void {
    this.waiting = this.waiting.concat(this.runs.withdraw(this.shard));
  }

  /** For an instance that does not own the record: what it has to tell the owner, if anything. */
  news(claim: Claim, now: number): Pick<Claim, 'finishing' | 'returned'> | undefined {
    const going = this.runs.going(this.shard).filter(({ run }) => run.lane !== undefined);
    const mine = going.map(({ run, since }): Finishing => [this.workerId, run.taskId, since]);
    const told = claim.finishing.filter(([workerId]) => workerId === this.workerId);
    const room = Math.max(0, MOST_RETURNED - claim.returned.length);
    this.cancelWaiting(`${MOST_RETURNED} runs were already waiting to move to another instance`, room);
    if (this.waiting.length === 0 && JSON.stringify(mine) === JSON.stringify(told)) return undefined;
    const returned = this.waiting.map((run): Returned => [
      run.taskId,
      run.shardTotal,
      run.scheduledAt,
      run.attempt,
      Math.max(run.dueAt, now),
    ]);
    return { finishing: [...this.othersFinishing(claim), ...mine], returned: [...claim.returned, ...returned] };
  }

  /** Writes the news. If the outcome is unknown its runs are not offered again: they might then start twice. */
  async tell(write: () => Promise<boolean>): Promise<void> {
    try {
      if (await write()) this.waiting = [];
    } catch (error) {
      this.cancelWaiting('Nacos did not confirm its move to another instance, where it may still run');
      throw error;
    }
  }

  cancelWaiting(reason: string, keep: number = 0): void {
    for (const run of this.waiting.splice(keep)) this.runs.report(run.taskId, run.scheduledAt, 'cancelled', reason);
  }
}
