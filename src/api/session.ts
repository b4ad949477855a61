import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { checkPassword } from '../access/passwords';
import type { Principal } from '../access/principal';
import { csrfToken } from '../access/sessions';
import { Throttled } from '../access/throttle';
import { FIRST_USER } from '../access/users';
import type { Engine } from '../engine/engine';
import { Refused } from '../engine/errors';
import { ROLES, type SessionView } from '../protocol/access';
import { listUsers } from '../store/users';
import { appsOutput } from './grants';
import { allow, OPEN, unauthorized } from './guard';
import { type Identities, sessionSecret, setSessionCookie } from './identify';
import { checked, sendProblem } from './problems';
import { otherwise, type Routes, text } from './schemas';

/** Logging in is open to all, so it reads little. */
const LOGIN_BYTES = 16 * 1024;
const tags = ['access'];
const config = allow('viewer', 'none');

const sessionSchema: z.ZodType<SessionView> = z.object({
  kind: z.enum(['user', 'token']),
  name: z.string(),
  role: z.enum(ROLES),
  apps: appsOutput,
  csrfToken: z.string().nullable(),
});
const response = { 200: sessionSchema, ...otherwise };
const noContent = { 204: z.undefined(), ...otherwise };

export function sessionRoutes(api: Routes, engine: Engine, { sessions }: Identities): void {
  api.post(
    '/session',
    {
      config: OPEN,
      bodyLimit: LOGIN_BYTES,
      errorHandler: answerThrottled,
      // Another site's form cannot send JSON, so it cannot log a visitor in as someone else.
      schema: { tags, summary: 'Log in', security: [], body: z.strictObject({ name: text, password: text }), response },
    },
    async ({ body, ip }, reply) => {
      const opened = await sessions.logIn(body.name, body.password, ip);
      if (!opened) {
        // Not the name, since people type their password there.
        engine.log.warn({ address: ip }, 'a login failed');
        const hasUsers = (await listUsers(engine.database.changes)).length > 0;
        const hint = `. There are no users yet: log in as "${FIRST_USER}" with BELFRY_ADMIN_TOKEN as the password.`;
        return unauthorized(reply, `The name or the password is wrong${hasUsers ? '' : hint}`);
      }
      setSessionCookie(reply, opened.secret);
      return sessionView(opened.principal, opened.secret);
    },
  );

  api.get('/session', { config, schema: { tags, summary: 'Who is asking', response } }, (request) =>
    sessionView(request.principal, sessionSecret(request)),
  );

  api.delete(
    '/session',
    { config, schema: { tags, summary: 'Log out', response: noContent } },
    async (request, reply) => {
      const secret = sessionSecret(request);
      if (secret !== undefined) await sessions.logOut(secret);
      setSessionCookie(reply);
      return reply.code(204).send(undefined);
    },
  );

  api.post(
    '/session/password',
    {
      config,
      errorHandler: answerThrottled,
      schema: {
        tags,
        summary: "Change one's own password, and end one's other sessions",
        body: z.strictObject({ currentPassword: text, newPassword: text }),
        response: noContent,
      },
    },
    async (request, reply) => {
      const { principal, body } = request;
      if (principal.kind !== 'user') throw new Refused('invalid', 'A token has no password. Log in as a user.');
      const password = checked(() => checkPassword(body.newPassword));
      if (!(await sessions.changePassword(principal, sessionSecret(request)!, body.currentPassword, password)))
        throw new Refused('invalid', 'The current password is wrong');
      return reply.code(204).send(undefined);
    },
  );
}

/** Other errors go on to the usual handler. */
function answerThrottled(error: Error, _: unknown, reply: FastifyReply): void {
  if (!(error instanceof Throttled)) throw error;
  sendProblem(reply.header('retry-after', error.seconds), 429, error.message);
}

function sessionView({ kind, name, role, apps }: Principal, secret: string | undefined): SessionView {
  return {
    kind: kind === 'user' ? kind : 'token',
    name,
    role,
    apps: apps && [...apps],
    csrfToken: secret === undefined ? null : csrfToken(secret),
  };
}
