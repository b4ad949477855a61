import { setTimeout as sleep } from 'node:timers/promises';
import { batches } from '../store/batch';
import type { Db } from '../store/db';
import { lockRuns, readRuns, updateRuns } from '../store/runs';
import type { RunRow, Stop } from '../store/tables';
import type { Engine } from './engine';
import { finishRuns, neverStarted, STOP_REASONS } from './finish';
import { CONFIRM_AFTER_MS } from './session';

const POLL_MS = 15;

/**
 * Cancels the waiting runs, and marks the others for their servers, which alone know whether they have started.
 * Returns those that a server has yet to act on.
 */
export async function stopRuns(engine: Engine, tx: Db, ids: readonly string[], stop: Stop): Promise<RunRow[]> {
  const asked: RunRow[] = [];
  for (const some of batches(ids, () => 0)) {
    const rows = await lockRuns(tx, some);
    const waiting = rows.filter((row) => row.status === 'waiting');
    await finishRuns(
      engine,
      tx,
      waiting.map((row) => ({ row, outcome: neverStarted('cancelled', STOP_REASONS[stop]) })),
    );

    const held = rows.filter((row) => row.epoch !== null && row.stop !== 'cancel');
    const needsAction = (row: RunRow): boolean => stop === 'cancel' || row.status === 'assigned';
    await updateRuns(
      tx,
      held.map((row) => ({ id: row.id, stop, wakeAt: needsAction(row) ? 0 : null })),
    );
    asked.push(...held.filter(needsAction));
  }
  return asked;
}

/**
 * Resolves once none of the runs can be released any more: its server has acted, or it is so late that it would have
 * to ask the database first. A cancel also waits, just as long at most, for the worker to answer.
 */
export async function untilStopped(engine: Engine, asked: readonly RunRow[], stop: Stop): Promise<void> {
  engine.lookForWork();
  const deadline =
    asked.reduce((latest, row) => Math.max(latest, row.dueAt), engine.clock.now()) + CONFIRM_AFTER_MS + POLL_MS;
  const pending = (row: RunRow): boolean =>
    row.status === 'assigned' || (row.status === 'running' && stop === 'cancel');
  for (let rows = asked; rows.length > 0 && engine.clock.now() < deadline;) {
    await sleep(POLL_MS);
    rows = (
      await readRuns(
        engine.database.changes,
        rows.map((row) => row.id),
      )
    ).filter(pending);
  }
}
