import { type Attempt, type Run, UNFINISHED } from '../history';
import type { Start } from '../ledger';
import { byId, type Evidence, show, type TaskSpec, tasksById, type WorkerLife } from './evidence';

const RETRIED = ['failed', 'timedOut', 'lost'];
const EXPLAINED = ['skipped', 'missed', 'lost', 'cancelled'];

/** Promise 2: an attempt starts at most once, and a run has exactly the retries that it is owed. */
export function* atMostOnce(evidence: Evidence): Iterable<string> {
  const runs = byId(evidence.runs);
  const seen = new Map<string, Start>();
  for (const start of evidence.starts) {
    const key = `${start.runId}/${start.attempt}`;
    if (seen.has(key)) yield `an attempt started twice: ${show([seen.get(key), start])}`;
    seen.set(key, start);
    const run = runs.get(start.runId);
    const same = run?.taskId === start.taskId && run.slot === start.slot && run.shard === start.shard;
    if (!same || start.attempt > run.attempt) yield `a start is not in the history: ${show([start, run])}`;
  }

  const tasks = tasksById(evidence);
  for (const run of evidence.runs) {
    const retries = tasks.get(run.taskId)?.retries ?? 0;
    const owed = run.earlier.every(({ attempt, status }, index) => attempt === index + 1 && RETRIED.includes(status));
    if (!owed || run.earlier.length !== run.attempt - 1 || run.attempt > retries + 1)
      yield `a retry was not owed: ${show(run)}`;
    if (RETRIED.includes(run.status) && run.attempt <= retries && run.stop === null)
      yield `a retry was not made: ${show(run)}`;
  }
}

/** Promise 6, and the part of 2 about results: each attempt's status is what the ledger shows. */
export function* trueStatus(evidence: Evidence): Iterable<string> {
  const starts = new Map(evidence.starts.map((start) => [`${start.runId}/${start.attempt}`, start]));
  const workers = byId(evidence.workers);
  const tasks = tasksById(evidence);
  const paused = new Set(evidence.changes.filter(({ kind }) => kind === 'pause').map(({ taskId }) => taskId));
  const cancelled = new Set(evidence.changes.flatMap((change) => (change.kind === 'cancel' ? change.runId : [])));

  for (const run of evidence.runs) {
    const task = tasks.get(run.taskId)!;
    for (const attempt of [...run.earlier, run]) {
      const start = starts.get(`${run.id}/${attempt.attempt}`);
      let lie: string | undefined;
      if (UNFINISHED.includes(attempt.status)) lie = run.slot <= evidence.window.to ? 'left unfinished' : undefined;
      else if (EXPLAINED.includes(attempt.status) && !attempt.reason) lie = 'no reason is given';
      else if (start && start.workerId !== attempt.workerId) lie = 'the history does not show who started it';
      else if (attempt.status === 'lost') lie = wronglyLost(run, attempt, start, workers.get(attempt.workerId!));
      else lie = wrongEnd(task, run, attempt, start);
      const asked = task.overlap === 'replace' || paused.has(run.taskId) || cancelled.has(run.id);
      if (attempt.status === 'cancelled' && !asked) lie = 'cancelled unasked';
      if (lie) yield `${lie}: attempt ${attempt.attempt} of ${show(run)}; the ledger has ${show(start)}`;
    }
  }
}

function wrongEnd(
  task: TaskSpec,
  run: Run,
  { attempt, status, startedAt }: Attempt,
  start?: Start,
): string | undefined {
  if ((startedAt !== null) !== (start !== undefined)) return start ? 'it did start' : 'it never started';
  // Triggers, delayed runs and retries wait for as long as it takes.
  const isSlot = run.origin === '' && attempt === 1;
  switch (status) {
    case 'succeeded':
      return start?.outcome === 'returned' && run.result === `"${run.id}/${attempt}"` ? undefined : 'not its result';
    case 'failed':
      return start?.outcome === 'threw' ? undefined : 'it did not fail';
    case 'timedOut':
      return start && task.timeout !== undefined ? undefined : 'it had no time-out';
    case 'skipped':
      return !start && (task.dependsOn || (isSlot && (task.overlap ?? 'skip') === 'skip'))
        ? undefined
        : 'wrongly skipped';
    case 'missed':
      return !start && isSlot && !task.dependsOn ? undefined : 'wrongly missed';
    default:
      return status === 'cancelled' ? undefined : 'an unexpected status';
  }
}

function wronglyLost(run: Run, attempt: Attempt, start?: Start, worker?: WorkerLife): string | undefined {
  if (!worker) return 'lost on no worker';
  if (worker.killed) return undefined;
  if (start?.outcome && attempt === run) return 'its worker lived to report it, yet it stays lost';
  // A worker that stops while out of touch cannot say what it has not received.
  const vanished = !start && worker.endedAt < Infinity;
  const absent = worker.absences.some(({ to }) => to >= (start?.at ?? 0));
  return vanished || absent ? undefined : 'lost while its worker was alive and within reach';
}
