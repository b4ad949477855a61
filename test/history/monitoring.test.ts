import { readFileSync } from 'node:fs';
import { context, SpanStatusCode, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { expect, onTestFinished, test } from 'vitest';
import { task } from '../../dist/index.js';
import type { RunSpec } from '../../dist/worker/context.js';
import { traced } from '../../dist/worker/tracing.js';
import { fails } from '../alerts/support';
import { runReaches, startTestServer, TOKEN, triggerUntil } from '../support/belfry';
import { waitFor } from '../support/wait';

test('metrics need a token, never go down, and do not grow with tasks or apps', async () => {
  const { client, worker, url } = await startTestServer('sqlite');
  const scrape = async () => (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${TOKEN}` } })).text();
  expect((await fetch(`${url}/metrics`)).status).toBe(401);
  await worker([task({ taskId: 'once' }, ({ attempt }) => attempt > 1 || fails()())], { app: 'a"b\\' });
  const { id } = await triggerUntil(client, 'once', 'failed');
  await client.runs.retry(id);
  await runReaches(client, id, 'succeeded');
  const app = String.raw`app="a\"b\\"`;
  await waitFor(async () => (await scrape()).includes(`belfry_runs_total{${app},status="succeeded"} 1`));
  expect((await scrape()).split('\n')).toEqual(
    expect.arrayContaining([
      `belfry_runs_total{${app},status="failed"} 1`,
      `belfry_tasks{${app},state="active"} 1`,
      `belfry_workers{${app}} 1`,
      'belfry_server_ready 1',
      'belfry_server_lag_seconds_bucket{le="+Inf"} 2',
    ]),
  );

  for (let index = 0; index < 209; index++) await client.tasks.put(`t${index}`, { app: `app${index}` });
  const text = await scrape();
  expect(text.match(/^belfry_workers\{/gm)).toHaveLength(201);
  expect(text).toContain('belfry_tasks{app="",state="active"} 10\n');
  const documented = new Set(
    readFileSync('docs/monitoring.md', 'utf8').match(/\b(belfry|process)_[a-z_]+(?<!_bucket)\b/g),
  );
  expect([...documented].sort()).toEqual(text.match(/(?<=^# TYPE )\w+/gm)!.sort());
});

test('with OpenTelemetry each attempt is a trace of its own, and without it the handler is left as it is', async () => {
  const handler = () => {};
  expect(traced(handler, {} as RunSpec)).toBe(handler);

  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  onTestFinished(() => [trace, context].forEach((api) => api.disable()));
  const { client, worker } = await startTestServer('sqlite');
  const tracer = trace.getTracer('app');
  const job = task({ taskId: 'job', retries: 1, backoff: { initial: 1 } }, async ({ attempt }) => {
    await Promise.resolve();
    tracer.startSpan('query').end();
    return attempt > 1 ? 'done' : fails('broken')();
  });
  await tracer.startActiveSpan('boot', () => worker([job]));
  const run = await triggerUntil(client, 'job', 'succeeded');
  expect(run.result).toBe('done');

  const [query, first, , second] = exporter.getFinishedSpans();
  expect(first).toMatchObject({
    name: 'job',
    parentSpanContext: undefined,
    status: { code: SpanStatusCode.ERROR, message: 'broken' },
    events: [{ name: 'exception' }],
    attributes: { 'belfry.run.id': run.id, 'belfry.run.attempt': 1 },
  });
  expect(query.parentSpanContext?.spanId).toBe(first.spanContext().spanId);
  expect(second).toMatchObject({ status: { code: SpanStatusCode.UNSET }, attributes: { 'belfry.run.attempt': 2 } });
});
