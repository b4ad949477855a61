import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';

const REPLY_CHARACTERS = 4096;

/** The other side did not take the message. */
export class Undelivered extends Error {
  constructor(
    message: string,
    /** How long the other side asks to be left alone. */
    readonly retryAfterMs: number = 0,
  ) {
    super(message);
  }
}

/**
 * Returns the start of the reply, and throws unless its status is 2xx. A redirect is not followed: it would take the
 * message, and its signature, somewhere that nobody chose. `quoted` puts the reply into the error.
 */
export async function postJson(
  url: URL,
  json: string,
  signal: AbortSignal,
  { headers = {}, quoted = false }: { headers?: Record<string, string>; quoted?: boolean } = {},
): Promise<string> {
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const common = { 'content-type': 'application/json; charset=utf-8', 'user-agent': 'Belfry' };
  const sent = request(url, { method: 'POST', headers: { ...common, ...headers }, signal, agent: false });
  // An error after the reply has begun ends the reading below.
  const [response] = (await once(sent.on('error', () => {}).end(json), 'response')) as [IncomingMessage];
  let text = '';
  for await (const chunk of response.setEncoding('utf8')) {
    text += chunk as string;
    if (text.length > REPLY_CHARACTERS) break;
  }
  if (response.statusCode! < 300) return text;
  const retryAfterMs = 1000 * Number(response.headers['retry-after']) || 0;
  throw new Undelivered(`HTTP ${response.statusCode}${quoted ? ` ${text}` : ''}`, retryAfterMs);
}
