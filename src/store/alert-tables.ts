import type { ChannelType, IncidentKind } from '../protocol/alerts';
import { flag, id, integer, key, nullable, type RowOf, table, text, time, word } from './columns';

export const ALERT_TABLES = {
  belfryIncidents: table(
    {
      id,
      kind: word<IncidentKind>(),
      subject: key,
      /** The subject while the incident is open, and then null: so a subject has one open incident of a kind. */
      open: nullable(key),
      app: nullable(key),
      detail: text,
      runId: nullable(id),
      count: time,
      /** When the trouble was last seen. Only a run from then on shows recovery. */
      since: time,
      /** How long after `since` it stays open whatever happens. Not 0 for trouble that comes and goes. */
      calmMs: integer,
      openedAt: time,
      closedAt: nullable(time),
    },
    ['id'],
    {
      open: { on: ['open', 'kind'], unique: true, sparse: true },
      subject: { on: ['subject', 'id'] },
      app: { on: ['app', 'id'] },
      closed: { on: ['closedAt', 'kind'] },
    },
  ),

  belfryChannels: table(
    { name: key, type: word<ChannelType>(), enabled: flag, /** JSON, with the secrets. */ settings: text },
    ['name'],
  ),

  /** Where messages go, each at its own pace: a channel, or (`recipient`) one of a task's addresses through it. */
  belfryDestinations: table(
    {
      channel: key,
      recipient: key,
      /** Nothing is sent before then. Whoever sends first moves it on, by compare-and-set. */
      nextAt: time,
      /** Messages sent in close succession. */
      streak: integer,
      /** Failures in a row. */
      failures: integer,
      lastSentAt: nullable(time),
      lastError: nullable(text),
    },
    ['channel', 'recipient'],
  ),

  /** Written with the change to the incident, and deleted once delivered. */
  belfryAlerts: table(
    {
      id,
      channel: key,
      recipient: key,
      incidentId: id,
      event: word<'opened' | 'recovered'>(),
      createdAt: time,
      /** The message that it is part of, fixed before the first try so that a repeat can be recognised. */
      message: nullable(id),
    },
    ['id'],
    { destination: { on: ['channel', 'recipient', 'id'] } },
  ),
};

export type IncidentRow = RowOf<typeof ALERT_TABLES.belfryIncidents>;
export type ChannelRow = RowOf<typeof ALERT_TABLES.belfryChannels>;
export type DestinationRow = RowOf<typeof ALERT_TABLES.belfryDestinations>;
export type AlertRow = RowOf<typeof ALERT_TABLES.belfryAlerts>;
