// What people ask of channels. Each change takes the incidents' mutex, so no alert is queued for a channel that has gone.
import type { Engine } from '../engine/engine';
import { Refused } from '../engine/errors';
import type { ChannelInput, ChannelTest, ChannelView } from '../protocol/alerts';
import { deleteChannel, listBacklogs, listChannels, listDestinations, writeChannel } from '../store/channels';
import type { Db } from '../store/db';
import { INCIDENT_BATCH, listIncidents } from '../store/incidents';
import { takeMutex } from '../store/mutexes';
import { type Channel, channelOf, channelRow } from './channel';
import { checkChannel } from './check-channel';
import { CLAIM_MS } from './courier';
import { tell } from './incidents';
import { send } from './send';

const MAX_CHANNELS = 200;

export function noSuchChannel(name: string): Refused {
  return new Refused('notFound', `There is no channel "${name}"`);
}

/** Everything about the channels but their secrets. */
export async function channelViews(db: Db): Promise<ChannelView[]> {
  const [rows, backlogs, destinations] = [await listChannels(db), await listBacklogs(db), await listDestinations(db)];
  return rows.map(channelOf).map(({ name, type, url, secret, from, to, apps, kinds, language, enabled }) => {
    const own = destinations.filter(({ channel }) => channel === name);
    const lastSentAt = own.reduce((latest, one) => Math.max(latest, one.lastSentAt ?? 0), 0);
    const state = {
      pending: backlogs.reduce((sum, { channel, pending }) => sum + (channel === name ? pending : 0), 0),
      lastSentAt: lastSentAt > 0 ? new Date(lastSentAt).toISOString() : null,
      lastError: own.find(({ lastError }) => lastError !== null)?.lastError ?? null,
    };
    const { host } = new URL(url);
    return { name, type, host, hasSecret: secret !== null, from, to, apps, kinds, language, enabled, ...state };
  });
}

/** A channel that is new, or enabled again, is told of the incidents that are already open. */
export async function putChannel(engine: Engine, tx: Db, name: string, input: ChannelInput): Promise<void> {
  await takeMutex(tx, 'incidents');
  const channels = (await listChannels(tx)).map(channelOf);
  const before = channels.find((channel) => channel.name === name);
  if (!before && channels.length >= MAX_CHANNELS)
    throw new Refused('conflict', `There may be at most ${MAX_CHANNELS} channels`);
  const channel = checkChannel(name, input, before);
  await writeChannel(tx, channelRow(channel), Math.floor(engine.clock.now()) + CLAIM_MS);
  if (before?.enabled) return;
  const open = await listIncidents(tx, { state: 'open', apps: channel.apps ?? undefined }, INCIDENT_BATCH);
  await tell(engine, tx, open, 'opened', channel);
}

export async function removeChannel(tx: Db, name: string): Promise<void> {
  await takeMutex(tx, 'incidents');
  await findChannel(tx, name);
  await deleteChannel(tx, name);
}

export async function testChannel(engine: Engine, name: string): Promise<ChannelTest> {
  const channel = await findChannel(engine.database.reading, name);
  // A mail server that serves only tasks' own recipients is tested with a message to its sender.
  const to = channel.from !== null && channel.to.length === 0 ? [channel.from] : channel.to;
  const { error } = await send({ ...channel, to }, { id: engine.lease.nextId(), alerts: [] });
  return { ok: error === null, error };
}

async function findChannel(db: Db, name: string): Promise<Channel> {
  const row = (await listChannels(db)).find((one) => one.name === name);
  if (!row) throw noSuchChannel(name);
  return channelOf(row);
}
