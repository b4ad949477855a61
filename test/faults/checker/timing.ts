import type { Start } from '../ledger';
import { clusterTime } from './cluster-time';
import { byId, type Evidence, groupBy, show, tasksById } from './evidence';

/** How exactly the ledger's monotonic times are turned into true ones. */
const PRECISION_MS = 1;

/** Promise 3: nothing starts before its slot on the database's clock. */
export function* nothingEarly({ starts, clockSteps }: Evidence): Iterable<string> {
  const { latest } = clusterTime(clockSteps);
  for (const start of starts) {
    const early = start.slot - latest(start.at);
    if (early > PRECISION_MS) yield `started ${Math.round(early)} ms early: ${show(start)}`;
  }
}

/** Promise 5: two handlers of one task and shard are never going at once, unless one's worker was presumed dead. */
export function* noOverlap(evidence: Evidence): Iterable<string> {
  const [tasks, runs, workers] = [tasksById(evidence), byId(evidence.runs), byId(evidence.workers)];
  const endOf = (start: Start): number => start.endedAt ?? workers.get(start.workerId)!.endedAt;
  const presumedDead = (start: Start): boolean =>
    workers.get(start.workerId)!.absences.some(({ from, to }) => from <= endOf(start) && to >= start.at);
  const exclusive = evidence.starts.filter(
    ({ taskId, runId }) => tasks.get(taskId)?.overlap !== 'allow' && !runs.get(runId)?.origin.startsWith('key:'),
  );

  for (const lane of groupBy(exclusive, ({ taskId, shard }) => `${shard} ${taskId}`).values()) {
    let going: Start[] = [];
    for (const start of lane.sort((a, b) => a.at - b.at)) {
      going = going.filter((other) => endOf(other) > start.at);
      for (const other of going)
        if (!presumedDead(other) && !presumedDead(start)) yield `two at once: ${show([other, start])}`;
      going.push(start);
    }
  }
}
