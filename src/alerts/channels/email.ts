import { connect } from 'node:net';
import type { Channel } from '../channel';
import { type Message, wordMessage } from '../wording';
import { Undelivered } from './post';

const LOOPBACK = /^(localhost|127(\.\d+){3}|::1)$/;

/** Plain text only. */
export async function sendEmail(channel: Channel, message: Message, signal: AbortSignal): Promise<void> {
  const { createTransport } = await import('nodemailer');
  const url = new URL(channel.url);
  const secure = url.protocol === 'smtps:';
  const host = url.hostname.replaceAll(/^\[|\]$/g, '');
  const port = Number(url.port) || (secure ? 465 : 587);
  const auth = url.username
    ? { user: decodeURIComponent(url.username), pass: decodeURIComponent(url.password) }
    : undefined;
  const transport = createTransport({
    host,
    port,
    secure,
    auth,
    // A password never crosses a network in the clear.
    requireTLS: auth !== undefined && !LOOPBACK.test(host),
    // Our own socket, so that the signal can end it.
    getSocket(_, done) {
      const socket = connect({ host, port, signal }).once('error', done);
      socket.once('connect', () => done(null, { connection: socket.off('error', done).on('error', () => {}) }));
    },
  });

  const { title, body } = wordMessage(message, channel.language, { maxBytes: 200_000 });
  const { rejected } = await transport.sendMail({
    from: { name: 'Belfry', address: channel.from! },
    to: channel.to,
    subject: title,
    text: body || title,
    messageId: `<${message.id}.belfry@${channel.from!.split('@')[1]}>`,
    headers: { 'Auto-Submitted': 'auto-generated' },
  });
  if (rejected.length > 0) throw new PartlyDelivered(`the mail server refused ${rejected.join(', ')}`);
}

/** Some have the message, so it is not sent again. */
export class PartlyDelivered extends Undelivered {}
