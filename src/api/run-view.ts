import { z } from 'zod';
import type { AttemptView, RunDetail, RunError, RunView } from '../protocol/api';
import { CAUSES, RUN_STATUSES } from '../protocol/statuses';
import { type AttemptRow, PARKED, type RunRow } from '../store/tables';
import { instant, toIso } from './schemas';

const attemptSchema = z.object({
  attempt: z.int(),
  status: z.enum(RUN_STATUSES),
  workerId: z.string().nullable(),
  startedAt: instant.nullable(),
  durationMs: z.number().nullable(),
  error: z.object({ name: z.string(), message: z.string(), stack: z.string().optional() }).nullable(),
  reason: z.string().nullable(),
});

const runShape = {
  id: z.string(),
  taskId: z.string(),
  app: z.string(),
  cause: z.enum(CAUSES),
  scheduledAt: instant,
  shard: z.object({ index: z.int(), total: z.int() }),
  ...attemptSchema.shape,
  dueAt: instant.nullable(),
  progress: z.number().nullable(),
  params: z.unknown(),
  result: z.unknown(),
  missedSlots: z.int().nullable(),
};

export const runSchema: z.ZodType<RunView> = z.object(runShape).meta({ id: 'Run' });
export const runDetailSchema: z.ZodType<RunDetail> = z
  .object({ ...runShape, attempts: z.array(attemptSchema) })
  .meta({ id: 'RunDetail' });

export function runView(run: RunRow): RunView {
  const attempt = currentAttempt(run);
  return {
    id: run.id,
    taskId: run.taskId,
    app: run.app,
    cause: run.cause,
    scheduledAt: toIso(run.slot),
    shard: { index: run.shard, total: run.shardTotal },
    ...attempt,
    dueAt: attempt.status === 'pending' ? toIso(run.dueAt) : null,
    progress: run.progress,
    params: parseStored(run.params),
    result: parseStored(run.result),
    missedSlots: run.status === 'missed' ? (run.missed ?? 1) : null,
  };
}

export function runDetail(run: RunRow, earlier: AttemptRow[]): RunDetail {
  return {
    ...runView(run),
    attempts: [...earlier.filter(({ attempt }) => attempt < run.attempt).map(attemptView), currentAttempt(run)],
  };
}

function currentAttempt(run: RunRow): AttemptView {
  if (run.status !== 'waiting' && run.status !== 'assigned') return attemptView({ ...run, status: run.status });
  const waitsFor = run.wakeAt === PARKED ? 'waiting for a worker that can run it, or for its task to be resumed' : null;
  return attemptView({
    ...run,
    status: 'pending',
    reason: waitsFor ?? (run.attempt > 1 ? 'waiting to be retried' : null),
  });
}

function attemptView(row: Omit<AttemptRow, 'runId' | 'status'> & Pick<AttemptView, 'status'>): AttemptView {
  const { attempt, status, workerId, startedAt, durationMs, error, reason } = row;
  return { attempt, status, workerId, startedAt: toIso(startedAt), durationMs, error: errorView(error), reason };
}

function errorView(json: string | null): RunError | null {
  if (json === null) return null;
  return attemptSchema.shape.error.safeParse(parseStored(json)).data ?? { name: 'Error', message: json };
}

/** Results are stored as workers send them. One that is not JSON must not spoil a whole list. */
function parseStored(json: string | null): unknown {
  try {
    return json === null ? null : JSON.parse(json);
  } catch {
    return json;
  }
}
