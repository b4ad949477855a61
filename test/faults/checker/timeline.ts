import { clusterTime } from './cluster-time';
import { EVERY_SECOND, type Evidence, type Span, type TaskSpec } from './evidence';

/** A server's reading of the database's clock is behind by up to a round trip. */
const READING_LAG_MS = 250;

/** A time in which a task's definition is certain: from one change's reply to the next one's request. */
export interface Period extends Span {
  paused: boolean;
  phase: number;
}

export function rateOf({ fixedRate, cron }: TaskSpec): number | undefined {
  return cron === EVERY_SECOND ? 1000 : fixedRate;
}

export function periodsOf(task: TaskSpec, { changes, clockSteps }: Evidence): Period[] {
  const { latest, earliest } = clusterTime(clockSteps);
  const phase = task.startAt ? Date.parse(task.startAt) % rateOf(task)! : 0;
  const periods: Period[] = [{ from: -Infinity, to: Infinity, paused: false, phase }];
  for (const change of changes) {
    if (change.taskId !== task.taskId || change.kind === 'trigger' || change.kind === 'cancel') continue;
    const last = periods.at(-1)!;
    const effect = change.kind === 'edit' ? { phase: change.phase } : { paused: change.kind === 'pause' };
    periods.push({ ...last, from: latest(change.ackedAt), ...effect });
    last.to = earliest(change.askedAt) - READING_LAG_MS;
  }
  return periods;
}
