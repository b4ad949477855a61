import { endSilentSessions, listServers } from '../store/servers';
import type { RunRow } from '../store/tables';
import { forgetWorkers, lockWorker, updateWorker, type WorkerWithLease } from '../store/workers';
import { Duty } from './duty';
import type { Engine } from './engine';
import { handBack, lockRunsOf } from './epochs';
import { finishRuns } from './finish';

/** How long a worker has to come back after closing its connection, and after falling silent. */
export const CLOSED_GRACE_MS = 5000;
export const SILENT_GRACE_MS = 20_000;
const POLL_MS = 1000;
const REMEMBER_GONE_MS = 86_400_000;
const FORGET_EVERY_MS = 3_600_000;

/** Gives up workers that have stayed out of touch: what they may have started is lost, and the rest moves on. */
export class Reaper {
  readonly duty: Duty;
  private forgotAt = -Infinity;

  constructor(private readonly engine: Engine) {
    this.duty = new Duty('reaper', engine.log, () => this.pass());
  }

  private async pass(): Promise<number> {
    const { database, roster, clock, lease } = this.engine;
    if (!lease.isFresh()) return POLL_MS;
    await endSilentSessions(database.planning);
    for (const worker of roster.rows) if (this.isDead(worker)) await this.reap(worker.id);
    if (performance.now() - this.forgotAt > FORGET_EVERY_MS) {
      await forgetWorkers(database.joining, Math.floor(clock.now()) - REMEMBER_GONE_MS);
      this.forgotAt = performance.now();
    }
    return POLL_MS;
  }

  /** Time in which this server could not have heard from the worker does not count against it. */
  private isDead({ state, seenAt, grace, leaseUntil }: WorkerWithLease): boolean {
    const { clock, lease } = this.engine;
    const heardAt = state === 'connected' ? Math.max(seenAt, leaseUntil ?? 0) : seenAt;
    return state !== 'gone' && Math.min(clock.now() - heardAt, lease.soundFor()) > grace;
  }

  private async reap(workerId: string): Promise<void> {
    const { database, clock, log } = this.engine;
    const reaped = await database.joining.transaction(async (tx) => {
      const worker = await lockWorker(tx, workerId);
      const leaseUntil = (await listServers(tx)).find((server) => server.id === worker?.serverId)?.leaseUntil ?? null;
      if (!worker || !this.isDead({ ...worker, leaseUntil })) return undefined;

      // A server that recorded the disconnection left only started runs. One that died may have released whatever was
      // due before its lease ended.
      const doubtful = (row: RunRow): boolean => row.status === 'running' || row.dueAt <= (leaseUntil ?? Infinity);
      const rows = await lockRunsOf(tx, worker.epoch);
      const reason =
        worker.state === 'away'
          ? 'its worker stopped answering'
          : "its worker and that worker's server both stopped answering";
      const lost = rows.filter(doubtful).map((row) => {
        return {
          row,
          outcome: {
            status: 'lost' as const,
            startedAt: row.startedAt ?? row.dueAt,
            durationMs: null,
            value: null,
            reason,
          },
        };
      });
      await finishRuns(this.engine, tx, lost);
      await handBack(
        tx,
        rows.filter((row) => !doubtful(row)),
      );
      await updateWorker(tx, workerId, { state: 'gone', epoch: null, seenAt: Math.floor(clock.now()) });
      return { app: worker.app, workerId, lostRuns: lost.length };
    });
    if (!reaped) return;
    log.warn(reaped, 'worker given up for dead');
    this.engine.roster.duty.kick();
    this.engine.lookForWork();
  }
}
