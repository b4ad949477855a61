import { BATCH_ROWS } from '../store/batch';
import { type DueClock, earliestWake, lockDueClocks, updateClocks, wakeClocks } from '../store/clocks';
import type { Db } from '../store/db';
import { insertRuns, type NewRun } from '../store/runs';
import { type ClockRow, PARKED } from '../store/tables';
import { dueSlots, misfireCause } from '../task/misfire';
import type { KnownTask } from './catalog';
import { drainSet, Duty } from './duty';
import type { Engine } from './engine';
import { missedRecord, slotRun } from './new-runs';
import { type Placement, placing, unplaced } from './placement';

/** Not a whole second, so that planning does not begin just as another second's runs are released. */
export const LOOK_AHEAD_MS = 1800;
/** Once a clock is in hand, its slots are planned this far, which halves the clock writes of an every-second task. */
export const REACH_MS = 3000;
const POLL_MS = 250;
const SLOTS_PER_CLOCK = 100;
const RUNS_PER_PASS = 2 * BATCH_ROWS;

type Advance = Pick<ClockRow, 'taskId' | 'nextAt' | 'wakeAt' | 'plannedAt' | 'turn'>;

/** Turns the slots that are about to fall due into runs, and advances their clocks in the same transaction. */
export class Planner {
  readonly duty: Duty;
  private readonly toWake = new Set<string>();

  constructor(private readonly engine: Engine) {
    this.duty = new Duty('planner', engine.log, () => this.pass());
  }

  /** The app's workers have changed: look at its parked clocks again. */
  wake(app: string): void {
    this.toWake.add(app);
    this.duty.kick();
  }

  private async pass(): Promise<number> {
    const { database, clock, recorder } = this.engine;
    // Planning faster than results are stored would only fill memory.
    if (!this.engine.ready || recorder.overloaded) return POLL_MS;
    await drainSet(this.toWake, (apps) => wakeClocks(database.planning, apps));

    const wait = ((await earliestWake(database.planning)) ?? Infinity) - LOOK_AHEAD_MS - clock.now();
    if (wait > 0) return Math.min(Math.ceil(wait), POLL_MS);
    const planned = await placing(this.engine, database.planning, (tx, placement) => this.plan(tx, placement));
    // None means that another server has them in hand.
    return planned > 0 ? 0 : POLL_MS / 5;
  }

  private async plan(tx: Db, placement: Placement): Promise<number> {
    const { clock, catalog } = this.engine;
    const clocks = await lockDueClocks(tx, Math.floor(clock.now()) + LOOK_AHEAD_MS, BATCH_ROWS);
    const tasks = await catalog.at(tx, clocks);
    const now = Math.floor(clock.now());
    const runs: NewRun[] = [];
    const advances: Advance[] = [];
    for (const due of clocks) {
      if (runs.length >= RUNS_PER_PASS) break;
      advances.push(this.planTask(tasks.get(due.taskId), due, now, placement, runs));
    }
    placement.discard(await insertRuns(tx, runs));
    await updateClocks(tx, advances);
    if (runs.some((run) => run.status === 'waiting' && run.workerId === null)) this.engine.claimer.duty.kick();
    return advances.length;
  }

  private planTask(
    task: KnownTask | undefined,
    due: DueClock,
    now: number,
    placement: Placement,
    runs: NewRun[],
  ): Advance {
    const { roster, lease } = this.engine;
    const { taskId, nextAt, plannedAt, turn } = due;
    if (!task || task.state === 'paused') return { taskId, nextAt: null, wakeAt: null, plannedAt, turn };
    const shadow = task.state === 'shadow';
    const workers = roster.eligible(task);
    if (task.orphaned || (workers.length === 0 && !shadow)) return { taskId, nextAt, wakeAt: PARKED, plannedAt, turn };

    const shardTotal = task.shards === 'workers' ? Math.max(1, workers.length) : task.shards;
    const limit = Math.ceil(SLOTS_PER_CLOCK / shardTotal);
    const { slots, missed, next } = dueSlots(task, nextAt, now, now + REACH_MS, limit);
    if (missed) runs.push(missedRecord(lease.nextId(), task, missed, misfireCause(task)));
    // A backlog of any length waits in the database, and is claimed as fast as it is worked off.
    const backlog = task.misfire === 'runAll' && nextAt < now;

    slots.forEach((slot, index) => {
      for (let shard = 0; shard < shardTotal; shard++) {
        const run = slotRun(lease.nextId(), task, slot, shard, shardTotal, backlog ? slot : Math.max(slot, now));
        if (shadow) run.status = 'shadowed';
        else Object.assign(run, backlog ? unplaced(slot) : placement.place(task, run, workers, turn + index));
        runs.push(run);
      }
    });

    const last = slots.at(-1) ?? missed?.last ?? plannedAt;
    // In shadow no run ends, so a fixed delay counts from the slot.
    const following =
      (shadow && task.schedule?.delay !== undefined ? task.schedule.next(Math.max(last, now)) : next) ?? null;
    return { taskId, nextAt: following, wakeAt: following, plannedAt: last, turn: turn + slots.length };
  }
}
