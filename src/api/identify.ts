// Who a request is from: by its bearer token, or else by its session cookie.
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Principal } from '../access/principal';
import { sameSecret } from '../access/secrets';
import { csrfToken, SESSION_MS, type Sessions } from '../access/sessions';
import { bearerToken, type Tokens } from '../access/tokens';
import { Refused } from '../engine/errors';
import { CSRF_HEADER } from '../protocol/access';

const COOKIE = 'belfry_session';

export interface Identities {
  tokens: Tokens;
  sessions: Sessions;
}

export async function identify(
  { tokens, sessions }: Identities,
  request: FastifyRequest,
): Promise<Principal | undefined> {
  const secret = sessionSecret(request);
  if (secret === undefined) return tokens.identify(bearerToken(request.headers.authorization));
  const principal = await sessions.identify(secret);
  const isRead = request.method === 'GET' || request.method === 'HEAD';
  if (principal && !isRead && !sameSecret(String(request.headers[CSRF_HEADER]), csrfToken(secret)))
    throw new Refused('forbidden', `Send the session's "csrfToken" in the header ${CSRF_HEADER}, or reload the page`);
  return principal;
}

/** A bearer token comes first. Any other Authorization header is meant for a proxy. */
export function sessionSecret({ headers, server }: FastifyRequest): string | undefined {
  if (!headers.cookie || bearerToken(headers.authorization) !== undefined) return undefined;
  return server.parseCookie(headers.cookie)[COOKIE];
}

/** With no secret, it removes the cookie. */
export function setSessionCookie(reply: FastifyReply, secret?: string): void {
  const { protocol, headers } = reply.request;
  const cookie = reply.server.serializeCookie(COOKIE, secret ?? '', {
    path: '/',
    httpOnly: true,
    sameSite: 'strict',
    // The browser's Origin tells of TLS even behind a proxy that the server has not been told to trust.
    secure: protocol === 'https' || headers.origin?.startsWith('https:') === true,
    maxAge: secret === undefined ? 0 : SESSION_MS / 1000,
  });
  reply.header('set-cookie', cookie).header('cache-control', 'no-store');
}
