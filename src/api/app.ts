import swagger from '@fastify/swagger';
import Fastify, { type FastifyBaseLogger, type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import {
  jsonSchemaTransform,
  jsonSchemaTransformObject,
  serializerCompiler,
  validatorCompiler,
} from 'fastify-type-provider-zod';
import { z } from 'zod';
import { mayRunTasks, type Principal, type Tokens } from '../access/tokens';
import type { Engine } from '../engine/engine';
import { Refused } from '../engine/errors';
import { workerName } from '../executors/worker-messages';
import { API_PATH } from '../protocol/api';
import { HEARTBEAT_PATH } from '../protocol/messages';
import { BODY_BYTES, handleError, sendProblem } from './problems';
import { runRoutes } from './runs';
import type { Routes } from './schemas';
import { taskRoutes } from './tasks';
import { workerRoutes } from './workers';

export async function createApp(
  engine: Engine,
  tokens: Tokens,
  logger: FastifyBaseLogger,
  version: string,
): Promise<FastifyInstance> {
  const app: Routes = Fastify({
    loggerInstance: logger.child({}, { level: logger.level === 'info' ? 'warn' : logger.level }),
    bodyLimit: BODY_BYTES,
    requestTimeout: 60_000,
    routerOptions: { maxParamLength: 2000 },
    frameworkErrors: (error, request, reply) => void handleError(error, request, reply),
  });
  app.setValidatorCompiler(validatorCompiler).setSerializerCompiler(serializerCompiler).setErrorHandler(handleError);
  app.setNotFoundHandler((request, reply) =>
    sendProblem(reply, 404, `There is no ${request.method} route at this path. See /openapi.json.`),
  );
  // Many clients name a content type even when they send no body.
  app.addHook('onRequest', async ({ headers }) => {
    if (!headers['transfer-encoding'] && !Number(headers['content-length'])) delete headers['content-type'];
  });

  await app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'Belfry', version, license: { name: 'MIT', identifier: 'MIT' } },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: [{ token: [] }],
    },
    transform: jsonSchemaTransform,
    transformObject: jsonSchemaTransformObject,
  });

  const status = { 200: z.object({ status: z.literal('ok') }) };
  app.get('/openapi.json', { schema: { hide: true } }, () => app.swagger());
  app.get('/healthz', { schema: { summary: 'The process is alive', security: [], response: status } }, () => ({
    status: 'ok' as const,
  }));
  app.get(
    '/readyz',
    { schema: { summary: 'The server can write to its database and release runs', security: [], response: status } },
    () => {
      if (!engine.ready) throw new Refused('unavailable', 'This server is stopping, or cannot write to its database');
      return { status: 'ok' as const };
    },
  );

  app.post(
    HEARTBEAT_PATH,
    { onRequest: guard(tokens, mayRunTasks), schema: { hide: true, body: z.object(workerName) } },
    async ({ body }, reply) => {
      await engine.membership.heartbeat(body.app, body.workerId);
      return reply.code(204).send();
    },
  );

  await app.register(
    async (api: Routes) => {
      api.addHook(
        'onRequest',
        guard(tokens, ({ role }) => role === 'admin'),
      );
      for (const routes of [taskRoutes, runRoutes, workerRoutes]) routes(api, engine);
    },
    { prefix: API_PATH },
  );
  return app;
}

function guard(
  tokens: Tokens,
  allows: (principal: Principal) => boolean,
): (request: FastifyRequest, reply: FastifyReply) => Promise<unknown> {
  return async (request, reply) => {
    const principal = await tokens.identify(request.headers.authorization);
    if (!principal)
      return sendProblem(
        reply.header('www-authenticate', 'Bearer'),
        401,
        'Send a valid token as "Authorization: Bearer TOKEN"',
      );
    return allows(principal)
      ? undefined
      : sendProblem(reply, 403, `A token with the role "${principal.role}" may not do this`);
  };
}
