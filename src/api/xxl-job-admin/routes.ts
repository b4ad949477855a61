// The endpoints of XXL-JOB's console that people script, over Belfry's own users, roles and operations. Scripts judge a
// reply by its `code`, so a refusal too has the status 200.
//
// They send no CSRF token, so the console's cookie counts for nothing here, and only a script ever holds these cookies.
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { hasRole } from '../../access/principal';
import { Throttled } from '../../access/throttle';
import { bearerToken } from '../../access/tokens';
import type { Engine } from '../../engine/engine';
import { Refused } from '../../engine/errors';
import { DefinitionError } from '../../task/check';
import { OPEN } from '../guard';
import type { Identities } from '../identify';
import type { Routes } from '../schemas';
import { type Call, DONE } from './call';
import { Form } from './form';
import { GROUP_ENDPOINTS } from './groups';
import { JOB_ENDPOINTS } from './jobs';

const COOKIES = { '/login': 'XXL_JOB_LOGIN_IDENTITY', '/auth/doLogin': 'xxl_job_login_token' };
/** Scripts keep the context path of their old centre, such as /xxl-job-admin. */
const PREFIXES = ['', '/:context'];
const LOGIN_BYTES = 16 * 1024;

/** Register it in a context of its own: it reads bodies and answers errors in its own way. */
export function xxlJobAdminRoutes(api: Routes, engine: Engine, { tokens, sessions }: Identities): void {
  const options = { config: OPEN, schema: { hide: true } };
  const callers = new WeakMap<FastifyRequest, Pick<Call, 'by' | 'newLogin'>>();
  api.removeAllContentTypeParsers();
  api.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
  api.setErrorHandler(answerError);
  api.addHook('onRequest', async ({ headers }, reply) => {
    reply.header('cache-control', 'no-store');
    if (String(headers['sec-fetch-site']).endsWith('-site'))
      throw new Refused('forbidden', "These endpoints are for scripts, and not for another site's pages");
  });

  async function identify({ headers, ip }: FastifyRequest): Promise<Pick<Call, 'by' | 'newLogin'>> {
    const token = bearerToken(headers.authorization);
    const cookies = api.parseCookie(headers.cookie ?? '');
    const fresh = cookies[COOKIES['/auth/doLogin']];
    const secret = fresh ?? cookies[COOKIES['/login']];
    const principal = await (token === undefined && secret ? sessions.identify(secret) : tokens.identify(token));
    if (!principal) throw new Refused('forbidden', 'Not logged in. Log in at /login or /auth/doLogin.');
    return { by: { ...principal, address: ip }, newLogin: fresh !== undefined };
  }

  for (const prefix of PREFIXES) {
    for (const [path, cookie] of Object.entries(COOKIES)) {
      api.post(prefix + path, { ...options, bodyLimit: LOGIN_BYTES }, async (request, reply) => {
        const form = await Form.of(request);
        const opened = await sessions.logIn(form.required('userName'), form.raw('password'), request.ip);
        if (!opened) {
          engine.log.warn({ address: request.ip }, 'a login failed');
          throw new Refused('forbidden', 'The name or the password is wrong');
        }
        const flags = { path: '/', httpOnly: true, sameSite: 'strict', secure: request.protocol === 'https' } as const;
        return reply.header('set-cookie', api.serializeCookie(cookie, opened.secret, flags)).send(DONE);
      });
    }

    for (const [path, [least, handle]] of Object.entries({ ...JOB_ENDPOINTS, ...GROUP_ENDPOINTS })) {
      api.route({
        ...options,
        method: ['GET', 'POST'],
        url: prefix + path,
        exposeHeadRoute: false,
        // Before the body is read.
        async onRequest(request) {
          const caller = await identify(request);
          const { name, role } = caller.by;
          if (!hasRole(caller.by, least))
            throw new Refused('forbidden', `This needs the role "${least}", and "${name}" has "${role}"`);
          callers.set(request, caller);
        },
        handler: async (request) => handle({ engine, ...callers.get(request)!, form: await Form.of(request) }),
      });
    }
  }
}

function answerError(error: FastifyError, request: FastifyRequest, reply: FastifyReply): FastifyReply {
  const isMeant =
    [Refused, DefinitionError, Throttled].some((kind) => error instanceof kind) || (error.statusCode ?? 500) < 500;
  if (!isMeant) request.log.error({ err: error }, 'a request failed');
  const msg = isMeant
    ? error.message
    : "Belfry could not finish this, and may or may not have made the change. The server's log has the cause.";
  return reply.code(200).send({ code: 500, msg });
}
