// Prometheus text. Figures of the whole cluster are read from the database at each scrape, so they cover embedded instances
// too and every server gives the same. Those named `belfry_server_…` are this server's own.
import type { Engine } from '../engine/engine';
import type { Histogram } from '../engine/histogram';
import { INCIDENT_KINDS } from '../protocol/alerts';
import { FINAL_STATUSES } from '../protocol/statuses';
import { listBacklogs } from '../store/channels';
import { DatabaseError } from '../store/driver';
import { countOpenIncidents } from '../store/incidents';
import { readTotals } from '../store/rollups';
import { appSummaries, taskCounts } from './app-summaries';
import { allow } from './guard';
import type { Routes } from './schemas';

/** Further apps share the label `app=""`. No metric has a task, run or worker as a label. */
const MOST_APPS = 200;

type Sample = [labels: Record<string, string>, value: number, suffix?: string];

export function metricsRoute(app: Routes, engine: Engine): void {
  const schema = { summary: 'Metrics, in the text format of Prometheus' };
  app.get('/metrics', { config: allow('viewer', 'installation'), schema }, async (_, reply) => {
    // The server's own figures matter most when the database is away.
    const cluster = engine.ready ? await clusterMetrics(engine).catch(unlessDatabase) : [];
    return reply.type('text/plain; version=0.0.4; charset=utf-8').send([...serverMetrics(engine), ...cluster].join(''));
  });
}

function unlessDatabase(error: unknown): string[] {
  if (error instanceof DatabaseError) return [];
  throw error;
}

function serverMetrics({ ready, recorder, membership }: Engine): string[] {
  const { user, system } = process.cpuUsage();
  return [
    gauge('belfry_server_ready', 'Whether this server can write to its database and release runs', Number(ready)),
    gauge('belfry_server_workers', 'Workers connected to this server', membership.sessions.size),
    gauge('belfry_server_unrecorded_runs', 'Ended runs that this server has yet to store', recorder.backlog),
    family('belfry_server_lag_seconds', 'histogram', 'From due time to start, of attempts', inSeconds(recorder.lag)),
    family('process_cpu_seconds_total', 'counter', 'User and system CPU time', [[{}, (user + system) / 1e6]]),
    gauge('process_resident_memory_bytes', 'Resident memory', process.memoryUsage.rss()),
  ];
}

async function clusterMetrics(engine: Engine): Promise<string[]> {
  const db = engine.database.reading;
  const totals = await readTotals(db, undefined);
  const apps = await appSummaries(engine, undefined);
  const incidents = await countOpenIncidents(db, undefined);
  const backlogs = await listBacklogs(db);
  const named = new Set([...new Set([...apps, ...totals].map(({ app }) => app))].slice(0, MOST_APPS));
  const label = (app: string): string => (named.has(app) ? app : '');

  const ofTotals = (app: string): Sample[] => FINAL_STATUSES.map((status) => [{ app: label(app), status }, 0]);
  const runs = totals.flatMap((row) =>
    FINAL_STATUSES.map((status): Sample => [{ app: label(row.app), status }, row[status]]),
  );
  const tasks = (await taskCounts(engine, undefined)).map(({ app, state, orphaned, count }): Sample => [
    { app: label(app), state: orphaned ? 'orphaned' : state },
    count,
  ]);
  const workers = apps.map(({ app, workers }): Sample => [{ app: label(app) }, workers]);
  const open = INCIDENT_KINDS.map((kind): Sample => [{ kind }, incidents.get(kind) ?? 0]);
  const waited = backlogs[0] ? Math.max(0, engine.clock.now() - backlogs[0].oldestAt) / 1000 : 0;
  const pending = backlogs.reduce((sum, backlog) => sum + backlog.pending, 0);
  return [
    // An app's counters exist before its first run, or that run would not show as an increase.
    family('belfry_runs_total', 'counter', 'Runs that have ended', [
      ...apps.flatMap(({ app }) => ofTotals(app)),
      ...runs,
    ]),
    family('belfry_tasks', 'gauge', 'Tasks', tasks),
    family('belfry_workers', 'gauge', 'Workers that can take runs', workers),
    family('belfry_open_incidents', 'gauge', 'Open incidents', open),
    gauge('belfry_pending_alerts', 'Alerts that channels have yet to deliver', pending),
    gauge('belfry_pending_alert_age_seconds', 'How long the oldest of them has waited', Math.round(waited)),
  ];
}

function inSeconds({ bounds, counts, sum }: Histogram): Sample[] {
  let total = 0;
  const buckets = counts.map((count, index): Sample => {
    const bound = bounds[index];
    return [{ le: bound === undefined ? '+Inf' : String(bound / 1000) }, (total += count), '_bucket'];
  });
  return [...buckets, [{}, sum / 1000, '_sum'], [{}, total, '_count']];
}

function gauge(name: string, help: string, value: number): string {
  return family(name, 'gauge', help, [[{}, value]]);
}

/** Samples with the same labels are added up. */
function family(name: string, type: string, help: string, samples: Sample[]): string {
  const series = new Map<string, number>();
  for (const [labels, value, suffix = ''] of samples) {
    // An app's name has no control character, and so no line break to escape.
    const pairs = Object.entries(labels).map(([label, text]) => `${label}="${text.replaceAll(/["\\]/g, '\\$&')}"`);
    const key = `${name}${suffix}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''}`;
    series.set(key, (series.get(key) ?? 0) + value);
  }
  const lines = [...series].map(([key, value]) => `${key} ${value}\n`);
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join('')}`;
}
