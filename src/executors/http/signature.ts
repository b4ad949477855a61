// The symmetric scheme of the Standard Webhooks specification.
import { createHmac } from 'node:crypto';

const ENCODED = 'whsec_';

export function signingKey(secret: string): Buffer {
  return secret.startsWith(ENCODED) ? Buffer.from(secret.slice(ENCODED.length), 'base64') : Buffer.from(secret);
}

/** One signature for each key, so that a receiver with any of them can verify. `at` is in epoch milliseconds. */
export function signatureHeaders(
  keys: readonly Buffer[],
  id: string,
  at: number,
  body: string,
): Record<string, string> {
  const seconds = String(Math.floor(at / 1000));
  const content = `${id}.${seconds}.${body}`;
  const signatures = keys.map((key) => `v1,${createHmac('sha256', key).update(content).digest('base64')}`);
  return { 'webhook-id': id, 'webhook-timestamp': seconds, 'webhook-signature': signatures.join(' ') };
}
