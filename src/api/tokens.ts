import { z } from 'zod';
import { audit } from '../access/audit';
import { covers, readApps } from '../access/principal';
import { newToken, untilForgotten } from '../access/tokens';
import type { Engine } from '../engine/engine';
import { Refused } from '../engine/errors';
import { ROLES, type TokenView } from '../protocol/access';
import type { TokenRow } from '../store/access-tables';
import { deleteToken, insertTokens, listTokens } from '../store/tokens';
import { appsInput, appsOutput, checkGrant, checkHolderName } from './grants';
import { allow } from './guard';
import { instant, otherwise, pageOf, pageQuery, readCursor, type Routes, text, toIso, toPage } from './schemas';

const tags = ['access'];
const config = allow('admin', 'handler');

const tokenSchema = z.object({
  id: z.string(),
  name: z.string(),
  role: z.enum(ROLES),
  apps: appsOutput,
  createdAt: instant,
  createdBy: z.string(),
  lastUsedAt: instant.nullable(),
});

export function tokenRoutes(api: Routes, { database: { changes }, clock }: Engine): void {
  api.get(
    '/tokens',
    {
      config,
      schema: {
        tags,
        summary: 'List tokens, by id',
        querystring: z.strictObject(pageQuery),
        response: { 200: pageOf(tokenSchema), ...otherwise },
      },
    },
    async ({ query, principal }) => {
      const after = readCursor(query.cursor, text) ?? '';
      const rows = (await listTokens(changes)).filter(
        ({ id, apps }) => id > after && covers(principal, readApps(apps)),
      );
      return toPage(rows, query.limit, tokenView, ({ id }) => id);
    },
  );

  api.post(
    '/tokens',
    {
      config,
      schema: {
        tags,
        summary: 'Make a token, which is shown only in this reply',
        body: z.strictObject({ name: text, role: z.enum(ROLES), apps: appsInput }),
        response: { 201: tokenSchema.extend({ token: z.string() }), ...otherwise },
      },
    },
    async ({ body, principal }, reply) => {
      checkHolderName(body.name);
      checkGrant(principal, body.apps ?? null);
      const { token, row } = newToken(body, principal.name, Math.floor(clock.now()));
      await changes.transaction(async (tx) => {
        await insertTokens(tx, [row]);
        await audit(tx, clock, principal, [{ action: 'token.create', target: row.id, after: facts(row) }]);
      });
      return reply.code(201).send({ ...tokenView(row), token });
    },
  );

  api.delete(
    '/tokens/:id',
    {
      config,
      schema: {
        tags,
        summary: 'Revoke a token on every server, and disconnect its workers',
        params: z.object({ id: text }),
        response: { 204: z.undefined(), ...otherwise },
      },
    },
    async ({ params: { id }, principal }, reply) => {
      await changes.transaction(async (tx) => {
        const row = (await listTokens(tx)).find((one) => one.id === id && covers(principal, readApps(one.apps)));
        // The id is not repeated: it may be the token itself, given by mistake.
        if (!row || !(await deleteToken(tx, row.hash))) throw new Refused('notFound', 'There is no token with that id');
        await audit(tx, clock, principal, [{ action: 'token.revoke', target: id, before: facts(row) }]);
      });
      await untilForgotten();
      return reply.code(204).send(undefined);
    },
  );
}

function facts({ name, role, apps }: TokenRow): Pick<TokenView, 'name' | 'role' | 'apps'> {
  return { name, role, apps: readApps(apps) };
}

function tokenView(row: TokenRow): TokenView {
  const { id, createdAt, createdBy, lastUsedAt } = row;
  return { id, ...facts(row), createdAt: toIso(createdAt), createdBy, lastUsedAt: toIso(lastUsedAt) };
}
