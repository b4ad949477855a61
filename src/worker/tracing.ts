// An OpenTelemetry span around each handler. Every 1.x copy of @opentelemetry/api finds the app's SDK under one global
// symbol, so looking there needs no dependency, and works however the app is bundled or its packages are laid out.
import type { RunSpec, TaskContext, TaskHandler } from './context';
import { encodeError } from './encode';

interface Span {
  recordException(error: { name: string; message: string; stack?: string }): void;
  setStatus(status: { code: number; message: string }): void;
  end(): void;
}

interface Tracer {
  startActiveSpan<T>(name: string, options: object, work: (span: Span) => T): T;
}

interface Registry {
  trace?: { getTracer(name: string): Tracer };
}

const REGISTRY = Symbol.for('opentelemetry.js.api.1');
const CONSUMER = 4;
const ERROR = 2;

/** The handler itself, unless the app has registered a tracer provider. */
export function traced(handler: TaskHandler, run: RunSpec): TaskHandler {
  const provider = (globalThis as { [REGISTRY]?: Registry })[REGISTRY]?.trace;
  if (!provider) return handler;

  const tracer = provider.getTracer('belfry');
  const attributes = {
    'belfry.task.id': run.taskId,
    'belfry.run.id': run.runId,
    'belfry.run.attempt': run.attempt,
    'belfry.run.scheduled_at': new Date(run.scheduledAt).toISOString(),
    'belfry.shard.index': run.shard,
    'belfry.shard.total': run.shardTotal,
  };
  // A root, or every run would join the trace in which the worker happened to be started.
  return (context: TaskContext): unknown =>
    tracer.startActiveSpan(run.taskId, { kind: CONSUMER, root: true, attributes }, async (span) => {
      try {
        return await handler(context);
      } catch (thrown) {
        const error = encodeError(thrown);
        span.recordException(error);
        span.setStatus({ code: ERROR, message: error.message });
        throw thrown;
      } finally {
        span.end();
      }
    });
}
