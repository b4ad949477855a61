import { signatureHeaders, signingKey } from '../../executors/http/signature';
import type { WebhookBody } from '../../protocol/alerts';
import type { Channel } from '../channel';
import { asText, type Message } from '../wording';
import { postJson } from './post';

/** Signed as the Standard Webhooks specification says, so that any of its libraries can verify it. */
export async function sendWebhook(channel: Channel, message: Message, signal: AbortSignal): Promise<void> {
  const body: WebhookBody = {
    type: message.alerts.length > 0 ? 'belfry.alerts' : 'belfry.test',
    timestamp: new Date().toISOString(),
    text: asText(message, channel.language, { maxBytes: 4000 }),
    alerts: message.alerts,
  };
  const json = JSON.stringify(body);
  const headers = signatureHeaders([signingKey(channel.secret!)], `msg_${message.id}`, Date.now(), json);
  await postJson(new URL(channel.url), json, signal, { headers });
}
