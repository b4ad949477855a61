import { slotDueAfter } from '../task/jitter';
import { monotonicClock } from '../worker/clock';
import type { LocalRuns } from '../worker/local/runs';
import { Timetable } from '../worker/local/timetable';
import type { Entry } from './catalog';
import type { Claim } from './fence';

/** How far ahead fast tasks are claimed, which is what a crash forfeits. */
const BLOCK_MS = 4500;
/** A block is extended this long before it runs out, so that its slots never wait for Nacos. */
const RENEW_MS = 1000;
/** A write that is only due by the clock may wait this long for a claim to share. Well under a successor's grace. */
const SHARE_MS = 500;
const PREPARE_MS = 500;

export type Grant = Pick<Claim, 'upTo' | 'block' | 'next' | 'delays'>;

export interface TenureHost {
  readonly runs: LocalRuns;
  readonly shard: number;
  now(this: void): number;
  mayStart(): boolean;
  /** `claimAt` has moved. */
  changed(): void;
}

/**
 * One unbroken ownership of a record. Its timetables know exactly which slots have been released,
 * so a claim whose reply was lost forfeits nothing: the next one covers the same slots.
 */
export class Tenure {
  readonly term: number;
  readonly jitterSince: number;
  /** Undefined until a write has clearly succeeded. */
  granted: Grant | undefined;
  private readonly slow: Timetable;
  private readonly fast: Timetable;
  /** No fast slot after this has been released, by anyone. */
  private fastUpTo: number;
  /** A new task may have run in another form, under either mark. So both stay past this, even if the clock steps back. */
  private readonly floor: number;
  private cancelTimer: (() => void) | undefined;
  private ended = false;

  constructor(
    private readonly host: TenureHost,
    entries: Entry[],
    isOld: (entry: Entry) => boolean,
    before: Claim,
    now: number,
  ) {
    this.term = before.term + 1;
    const hasNew = !entries.every(isOld);
    this.floor = hasNew ? Math.max(before.upTo, before.block) : 0;
    now = Math.max(now, this.floor);
    this.fastUpTo = hasNew ? now : before.block;
    const timetable = (): Timetable => new Timetable(host.runs, host.shard, host.now, () => host.changed());
    [this.slow, this.fast] = [timetable(), timetable()];
    const delays = new Map(before.delays);
    for (const entry of entries) {
      const { task, fast } = entry;
      const schedule = task.schedule!;
      const taken = fast ? before.block : before.upTo;
      let first;
      if (schedule.delay !== undefined) {
        const planned = Math.min(delays.get(task.taskId) ?? 0, now + schedule.delay);
        first = schedule.first(Math.max(taken + 1, now, planned));
      } else if (isOld(entry)) {
        first = slotDueAfter(task, taken);
        if (task.jitter > 0 && first !== undefined && first <= before.jitterSince)
          first = schedule.next(before.jitterSince);
      } else {
        first = schedule.next(now);
      }
      (fast ? this.fast : this.slow).add(task, first);
    }
    this.jitterSince = entries.some((entry) => entry.task.jitter > 0 && !isOld(entry)) ? now : before.jitterSince;
  }

  /** When the record must next be written. */
  get claimAt(): number {
    if (!this.granted) return 0;
    const { block, next } = this.granted;
    const byClock = Math.min(this.renewAt(block), (next ?? Infinity) + SHARE_MS);
    return this.slow.next <= byClock + SHARE_MS ? this.slow.next : byClock;
  }

  /** What to claim at `now`. */
  request(before: Claim, now: number): Grant {
    const block = Math.max(before.block, this.floor, this.fast.next <= now + BLOCK_MS ? now + BLOCK_MS : now);
    const delays = this.delays(now);
    let next = Math.min(this.renewAt(block), this.slow.nextAfter(now));
    for (const [, slot] of delays) next = Math.min(next, slot);
    return { upTo: Math.max(before.upTo, this.floor, now), block, next: next === Infinity ? null : next, delays };
  }

  grant(grant: Grant): void {
    this.granted = grant;
    this.slow.release(Math.min(grant.upTo, this.host.now()));
    this.tick();
  }

  /** Releases the fast slots that are due and claimed, and prepares what comes next. */
  tick(): void {
    this.cancelTimer?.();
    if (!this.granted || this.ended || !this.host.mayStart()) return;
    const { block } = this.granted;
    const until = Math.min(this.host.now(), block);
    this.fastUpTo = Math.max(this.fastUpTo, until);
    this.fast.release(until);

    let wakeAt = this.fast.next <= block ? this.fast.next : Infinity;
    for (const timetable of [this.fast, this.slow]) {
      const prepareAt = timetable.next - PREPARE_MS;
      if (prepareAt <= this.host.now()) timetable.prepare();
      else wakeAt = Math.min(wakeAt, prepareAt);
    }
    if (wakeAt < Infinity) this.cancelTimer = monotonicClock.after(wakeAt - this.host.now(), () => this.tick());
  }

  /** Releases nothing more. Returns what to write, if the record is still this tenure's, to hand the rest back. */
  end(claim: Claim): Pick<Claim, 'block' | 'delays'> {
    this.ended = true;
    this.cancelTimer?.();
    const delays = this.delays(this.host.now(), false);
    if (this.granted) {
      const cause = 'this instance had claimed them, and lost its turn before it could start them';
      this.slow.forfeit(this.granted.upTo, cause);
      this.fast.forfeit(claim.term === this.term ? this.fastUpTo : this.granted.block, cause);
    }
    return { block: this.fastUpTo, delays };
  }

  private renewAt(block: number): number {
    return Math.max(block, this.fast.next) - RENEW_MS;
  }

  /** A run that is going, or about to, is taken to end now. */
  private delays(now: number, claiming: boolean = true): Claim['delays'] {
    return Array.from(this.slow.delays, ([task, slot]) => [
      task.taskId,
      slot === undefined || (claiming && slot <= now) ? now + task.schedule!.delay! : slot,
    ]);
  }
}
