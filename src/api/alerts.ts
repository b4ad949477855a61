import { z } from 'zod';
import { audit } from '../access/audit';
import { sees, visibleApps } from '../access/principal';
import { changeIncidents, close, incidentView } from '../alerts/incidents';
import { channelViews, noSuchChannel, putChannel, removeChannel, testChannel } from '../alerts/manage-channels';
import { RUN_KINDS } from '../alerts/run-rules';
import type { Engine } from '../engine/engine';
import { Refused } from '../engine/errors';
import { runId } from '../executors/worker-messages';
import { CHANNEL_TYPES, type ChannelView, INCIDENT_KINDS, type IncidentView } from '../protocol/alerts';
import type { Db } from '../store/db';
import { listIncidents, readIncidents } from '../store/incidents';
import { checkName } from '../task/check-values';
import { appsInput, appsOutput, checkGrant } from './grants';
import { allow } from './guard';
import { checked } from './problems';
import { instant, otherwise, pageOf, pageQuery, readCursor, type Routes, text, toPage } from './schemas';

const tags = ['alerts'];
const NAME_LENGTH = 64;
const kind = z.enum(INCIDENT_KINDS);
const language = z.enum(['en', 'zh']);

export const incidentSchema: z.ZodType<IncidentView> = z
  .object({
    id: z.string(),
    kind,
    subject: z.string(),
    app: z.string().nullable(),
    detail: z.string(),
    runId: z.string().nullable(),
    count: z.int(),
    openedAt: instant,
    closedAt: instant.nullable(),
  })
  .meta({ id: 'Incident' });

const channelSchema: z.ZodType<ChannelView> = z
  .object({
    name: z.string(),
    type: z.enum(CHANNEL_TYPES),
    host: z.string(),
    hasSecret: z.boolean(),
    from: z.string().nullable(),
    to: z.array(z.string()),
    apps: appsOutput,
    kinds: z.array(kind).nullable(),
    language,
    enabled: z.boolean(),
    pending: z.int(),
    lastSentAt: instant.nullable(),
    lastError: z.string().nullable(),
  })
  .meta({ id: 'Channel' });

const channelInput = z.strictObject({
  type: z.enum(CHANNEL_TYPES),
  url: text.optional().describe('Never given back. Leave it out to keep what is stored.'),
  secret: text.nullish().describe('Never given back. Leave it out to keep what is stored.'),
  from: text.optional(),
  to: z.array(text).optional(),
  apps: appsInput,
  kinds: z.array(kind).max(100).nullish(),
  language: language.optional(),
  enabled: z.boolean().optional(),
});

export function incidentRoutes(api: Routes, engine: Engine): void {
  const { reading } = engine.database;
  const querystring = z.strictObject({
    state: z.enum(['open', 'closed']).optional(),
    app: text.optional(),
    taskId: text.optional(),
    ...pageQuery,
  });
  const page = { 200: pageOf(incidentSchema), ...otherwise };
  api.get(
    '/incidents',
    {
      config: allow('viewer', 'handler'),
      schema: { tags, summary: 'List incidents, latest first', querystring, response: page },
    },
    async ({ query: { state, app, taskId, limit, cursor }, principal }) => {
      const filter = { state, apps: visibleApps(principal, app), subject: taskId, before: readCursor(cursor, runId) };
      return toPage(await listIncidents(reading, filter, limit + 1), limit, incidentView, (row) => row.id);
    },
  );

  const summary = 'Close an incident that no later run will, without sending a message';
  const response = { 200: incidentSchema, ...otherwise };
  api.post(
    '/incidents/:id/close',
    { config: allow('operator', 'handler'), schema: { tags, summary, params: z.object({ id: text }), response } },
    async ({ params: { id }, principal }) => {
      await changeIncidents(engine, async (tx) => {
        const [row] = runId.safeParse(id).success ? await readIncidents(tx, [id]) : [];
        if (!row || (row.app !== null && !sees(principal, row.app)))
          throw new Refused('notFound', `There is no incident ${id}`);
        if (row.closedAt !== null) return [];
        if (!RUN_KINDS.includes(row.kind))
          throw new Refused(
            'conflict',
            `An incident of the kind "${row.kind}" closes by itself, once that is no longer so`,
          );
        const sides = { before: { [row.kind]: 'open' }, after: { [row.kind]: 'closed' } };
        await audit(tx, engine.clock, principal, [
          { action: 'incident.close', app: row.app, target: row.subject, ...sides },
        ]);
        return close(engine, tx, [{ ...row, recovered: false }]);
      });
      return incidentView((await readIncidents(reading, [id]))[0]!);
    },
  );
}

/** A channel makes the server call any address, and hears of every app, so only administrators of them all have a say. */
export function channelRoutes(api: Routes, engine: Engine): void {
  const { reading, changes } = engine.database;
  const config = allow('admin', 'installation');
  const params = z.object({ name: text });
  const response = { 200: channelSchema, ...otherwise };
  const find = async (db: Db, name: string): Promise<ChannelView | undefined> =>
    (await channelViews(db)).find((channel) => channel.name === name);

  api.get(
    '/channels',
    {
      config,
      schema: { tags, summary: 'List alert channels', response: { 200: pageOf(channelSchema), ...otherwise } },
    },
    async () => ({ items: await channelViews(reading), nextCursor: null }),
  );

  api.get(
    '/channels/:name',
    { config, schema: { tags, summary: 'Read an alert channel', params, response } },
    async ({ params: { name } }) => (await find(reading, name)) ?? Promise.reject(noSuchChannel(name)),
  );

  api.put(
    '/channels/:name',
    { config, schema: { tags, summary: 'Create or replace an alert channel', params, body: channelInput, response } },
    ({ params: { name }, body, principal }) => {
      checked(() => checkName(name, NAME_LENGTH), 'The name');
      checkGrant(principal, body.apps ?? null);
      return changes.transaction(async (tx) => {
        const before = await find(tx, name);
        await putChannel(engine, tx, name, body);
        const after = (await find(tx, name))!;
        const replaced = (['url', 'secret'] as const).filter((field) => body[field] !== undefined);
        const sides = {
          before: before && facts(before),
          after: { ...facts(after), ...(replaced.length > 0 && { replaced }) },
        };
        await audit(tx, engine.clock, principal, [
          { action: before ? 'channel.update' : 'channel.create', target: name, ...sides },
        ]);
        return after;
      });
    },
  );

  const deleted = { 204: z.undefined(), ...otherwise };
  api.delete(
    '/channels/:name',
    {
      config,
      schema: { tags, summary: 'Delete an alert channel, with what it has not sent', params, response: deleted },
    },
    async ({ params: { name }, principal }, reply) => {
      await changes.transaction(async (tx) => {
        const before = await find(tx, name);
        await removeChannel(tx, name);
        await audit(tx, engine.clock, principal, [
          { action: 'channel.delete', target: name, before: before && facts(before) },
        ]);
      });
      return reply.code(204).send(undefined);
    },
  );

  const tested = { 200: z.object({ ok: z.boolean(), error: z.string().nullable() }), ...otherwise };
  api.post(
    '/channels/:name/test',
    { config, schema: { tags, summary: 'Send a test message through a channel', params, response: tested } },
    ({ params: { name } }) => testChannel(engine, name),
  );
}

function facts({ type, host, hasSecret, from, to, apps, kinds, language, enabled }: ChannelView): object {
  return { type, host, signed: hasSecret, from, to, apps, kinds, language, enabled };
}
