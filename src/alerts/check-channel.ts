import { Refused } from '../engine/errors';
import type { ChannelInput } from '../protocol/alerts';
import { checkEmails } from '../task/check-values';
import type { Channel } from './channel';

const SIGNED = ['webhook', 'dingtalk', 'feishu'];
const SECRET_LENGTH = 16;

/** The URL and secret that the input leaves out are kept from `before`. No message here quotes either. */
export function checkChannel(name: string, input: ChannelInput, before: Channel | undefined): Channel {
  const { type, from = null, to = [], apps = null, kinds = null, language = 'en', enabled = true } = input;
  const kept = before?.type === type ? before : undefined;
  const url = input.url?.trim() ?? kept?.url ?? refuse('"url" is required');
  const secret = input.secret === undefined ? (kept?.secret ?? null) : input.secret?.trim() || null;

  checkUrl(url, type === 'email' ? ['smtp:', 'smtps:'] : ['https:', 'http:']);
  if (secret !== null && !SIGNED.includes(type)) refuse(`A ${type} channel takes no "secret"; its URL is its secret`);
  if (type === 'webhook' && (secret?.length ?? 0) < SECRET_LENGTH)
    refuse(`A webhook needs a "secret" of ${SECRET_LENGTH} characters or more, with which its requests are signed`);
  if (type !== 'email' && (from !== null || to.length > 0)) refuse('"from" and "to" are only for e-mail');
  if (type === 'email' && from === null) refuse('An e-mail channel needs "from"');
  if (apps?.length === 0 || kinds?.length === 0)
    refuse('An empty "apps" or "kinds" would match nothing; give null for all');

  const sender = from === null ? null : addresses('from', [from])[0]!;
  return { name, type, enabled, url, secret, from: sender, to: addresses('to', to), apps, kinds, language };
}

function checkUrl(text: string, protocols: string[]): void {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url?.hostname || !protocols.includes(url.protocol))
    refuse(`"url" must be a URL that starts with ${protocols.map((protocol) => `${protocol}//`).join(' or ')}`);
  const unescaped = 'In the user name and password of "url", write % as %25, / as %2F, ? as %3F and # as %23';
  if (url.protocol.startsWith('smtp') && (url.pathname.length > 1 || url.search || url.hash))
    refuse(`An SMTP URL ends with its host and port. ${unescaped}`);
  try {
    decodeURIComponent(url.username + url.password);
  } catch {
    refuse(unescaped);
  }
}

function addresses(field: string, list: string[]): string[] {
  try {
    return checkEmails(list);
  } catch (error) {
    return refuse(`"${field}": ${(error as Error).message}`);
  }
}

function refuse(message: string): never {
  throw new Refused('invalid', message);
}
