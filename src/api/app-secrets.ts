import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { audit } from '../access/audit';
import { sees } from '../access/principal';
import type { Engine } from '../engine/engine';
import { Refused } from '../engine/errors';
import { checkXxlJobToken, ensureHttpSecret, newHttpSecret, SECRETS_KEPT_MS } from '../executors/app-secrets';
import type { Db } from '../store/db';
import { deleteAppSecret, initAppSecret, updateAppSecret } from '../store/hosted';
import { checkAppName } from '../task/check';
import { allow } from './guard';
import { checked } from './problems';
import { otherwise, type Routes, text } from './schemas';

const config = allow('admin', 'handler');
const common = { tags: ['access'], params: z.object({ app: text }) };
const withSecret = { 200: z.object({ secret: z.string() }), ...otherwise };
const withNothing = { 204: z.undefined(), ...otherwise };

export function appSecretRoutes(api: Routes, { database: { changes }, clock }: Engine): void {
  /** Does the work for the app in the path, in a transaction with its entry in the audit trail. */
  function audited<T>(request: FastifyRequest, action: string, work: (tx: Db, app: string) => Promise<T>): Promise<T> {
    const { principal, params } = request;
    const app = checked(() => checkAppName((params as { app: string }).app));
    if (!sees(principal, app)) throw new Refused('notFound', `There is no app "${app}"`);
    return changes.transaction(async (tx) => {
      await audit(tx, clock, principal, [{ action, app, target: app }]);
      return work(tx, app);
    });
  }

  api.get(
    '/apps/:app/http-secret',
    { config, schema: { ...common, summary: "Read the secret that signs an app's HTTP tasks", response: withSecret } },
    (request) =>
      audited(request, 'httpSecret.read', async (tx, app) => ({
        secret: (await ensureHttpSecret(tx, app, clock.now())).value,
      })),
  );

  api.post(
    '/apps/:app/http-secret/rotate',
    {
      config,
      schema: { ...common, summary: 'Make a new secret; the old one signs too for a day', response: withSecret },
    },
    (request) =>
      audited(request, 'httpSecret.rotate', async (tx, app) => {
        const { value: previous } = await ensureHttpSecret(tx, app, clock.now());
        const secret = { ...newHttpSecret(app, clock.now()), previous };
        await updateAppSecret(tx, secret);
        return { secret: secret.value };
      }),
  );

  const body = z.strictObject({ token: z.string() });
  api.put(
    '/apps/:app/xxl-job-token',
    {
      config,
      schema: { ...common, summary: "Give an app's XXL-JOB executors their own token", body, response: withNothing },
    },
    async (request, reply) => {
      const value = checked(() => checkXxlJobToken(request.body.token));
      await audited(request, 'xxlJobToken.set', async (tx, app) => {
        const secret = { app, kind: 'xxlJob', value, previous: null, changedAt: Math.floor(clock.now()) } as const;
        await initAppSecret(tx, secret);
        await updateAppSecret(tx, secret);
      });
      await sleep(SECRETS_KEPT_MS);
      return reply.code(204).send(undefined);
    },
  );

  api.delete(
    '/apps/:app/xxl-job-token',
    { config, schema: { ...common, summary: "Remove an app's own XXL-JOB token", response: withNothing } },
    async (request, reply) => {
      await audited(request, 'xxlJobToken.delete', async (tx, app) => {
        if (!(await deleteAppSecret(tx, { app, kind: 'xxlJob' })))
          throw new Refused('notFound', `App "${app}" has no XXL-JOB token of its own`);
      });
      await sleep(SECRETS_KEPT_MS);
      return reply.code(204).send(undefined);
    },
  );
}
