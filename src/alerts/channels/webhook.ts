import { createHmac } from 'node:crypto';
import type { WebhookBody } from '../../protocol/alerts';
import type { Channel } from '../channel';
import { asText, type Message } from '../wording';
import { postJson } from './post';

const ENCODED_SECRET = 'whsec_';

/** Signed as the Standard Webhooks specification says, so that any of its libraries can verify it. */
export async function sendWebhook(channel: Channel, message: Message, signal: AbortSignal): Promise<void> {
  const body: WebhookBody = {
    type: message.alerts.length > 0 ? 'belfry.alerts' : 'belfry.test',
    timestamp: new Date().toISOString(),
    text: asText(message, channel.language, { maxBytes: 4000 }),
    alerts: message.alerts,
  };
  const json = JSON.stringify(body);
  const id = `msg_${message.id}`;
  const seconds = String(Math.floor(Date.now() / 1000));
  const secret = channel.secret!;
  const key = secret.startsWith(ENCODED_SECRET) ? Buffer.from(secret.slice(ENCODED_SECRET.length), 'base64') : secret;
  const signature = createHmac('sha256', key).update(`${id}.${seconds}.${json}`).digest('base64');
  const headers = { 'webhook-id': id, 'webhook-timestamp': seconds, 'webhook-signature': `v1,${signature}` };
  await postJson(new URL(channel.url), json, signal, { headers });
}
