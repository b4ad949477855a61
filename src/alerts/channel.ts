import type { ChannelType, IncidentKind } from '../protocol/alerts';
import type { ChannelRow, IncidentRow } from '../store/alert-tables';

export interface ChannelSettings {
  url: string;
  secret: string | null;
  from: string | null;
  to: string[];
  apps: string[] | null;
  kinds: IncidentKind[] | null;
  language: 'en' | 'zh';
}

/** Holds secrets: never log it, audit it or put it in a reply. */
export interface Channel extends ChannelSettings {
  name: string;
  type: ChannelType;
  enabled: boolean;
}

export function channelOf({ name, type, enabled, settings }: ChannelRow): Channel {
  return { ...(JSON.parse(settings) as ChannelSettings), name, type, enabled: enabled === 1 };
}

export function channelRow({ name, type, enabled, ...settings }: Channel): ChannelRow {
  return { name, type, enabled: enabled ? 1 : 0, settings: JSON.stringify(settings) };
}

/** An incident of no app, such as a calendar's, concerns every channel. */
export function wants({ enabled, apps, kinds }: Channel, { app, kind }: IncidentRow): boolean {
  return enabled && (!apps || app === null || apps.includes(app)) && (!kinds || kinds.includes(kind));
}

/** The other side's errors often quote the request. Every part of the URL but its host may be a secret. */
export function withoutChannelSecrets(text: string, channel: Channel): string {
  const url = new URL(channel.url);
  const parts = [...url.pathname.split('/'), ...url.search.slice(1).split(/[&=]/), ...url.searchParams.values()];
  const password = decodeURIComponent(url.password);
  const secrets = [
    channel.url,
    channel.secret ?? '',
    url.password,
    password,
    ...parts.filter((part) => part.length > 5),
  ];
  return secrets
    .filter((secret) => secret !== '')
    .toSorted((a, b) => b.length - a.length)
    .reduce((clean, secret) => clean.replaceAll(secret, '***'), text);
}
