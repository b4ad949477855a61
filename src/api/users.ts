import { z } from 'zod';
import { audit } from '../access/audit';
import { checkPassword, hashPassword } from '../access/passwords';
import { covers, type Principal, readApps, storeApps } from '../access/principal';
import { grantOf, newUser, setPassword, userName } from '../access/users';
import type { Engine } from '../engine/engine';
import { Refused } from '../engine/errors';
import { USER_ROLES, type UserView } from '../protocol/access';
import type { UserRow } from '../store/access-tables';
import type { Db } from '../store/db';
import { deleteUser, insertUserIfNew, listUsers, readUser, updateUser } from '../store/users';
import { appsInput, appsOutput, checkGrant, checkHolderName } from './grants';
import { allow } from './guard';
import { checked } from './problems';
import { instant, otherwise, pageOf, pageQuery, readCursor, type Routes, text, toIso, toPage } from './schemas';

const tags = ['access'];
const config = allow('admin', 'handler');
const params = z.object({ name: text });
const settings = z.strictObject({ password: text, role: z.enum(USER_ROLES), apps: appsInput });

const userSchema: z.ZodType<UserView> = z.object({
  name: z.string(),
  role: z.enum(USER_ROLES),
  apps: appsOutput,
  createdAt: instant,
  lastLoginAt: instant.nullable(),
});

export function userRoutes(api: Routes, { database: { changes }, clock }: Engine): void {
  api.get(
    '/users',
    {
      config,
      schema: {
        tags,
        summary: 'List users, by name',
        querystring: z.strictObject(pageQuery),
        response: { 200: pageOf(userSchema), ...otherwise },
      },
    },
    async ({ query, principal }) => {
      const users = await listUsers(changes, readCursor(query.cursor, text));
      const managed = users.filter(({ apps }) => covers(principal, readApps(apps)));
      return toPage(managed, query.limit, userView, ({ name }) => name);
    },
  );

  api.post(
    '/users',
    {
      config,
      schema: {
        tags,
        summary: 'Add a user',
        body: settings.extend({ name: text }),
        response: { 201: userSchema, ...otherwise },
      },
    },
    async ({ body, principal }, reply) => {
      const name = checkHolderName(userName(body.name));
      checkGrant(principal, body.apps ?? null);
      const user = newUser({ ...body, name }, await hashed(body.password), clock.now());
      await changes.transaction(async (tx) => {
        if (!(await insertUserIfNew(tx, user))) throw new Refused('conflict', `There is already a user "${name}"`);
        await audit(tx, clock, principal, [{ action: 'user.create', target: name, after: grantOf(user) }]);
      });
      return reply.code(201).send(userView(user));
    },
  );

  api.patch(
    '/users/:name',
    {
      config,
      schema: {
        tags,
        summary: "Change a user's role, apps or password",
        params,
        body: settings.partial(),
        response: { 200: userSchema, ...otherwise },
      },
    },
    async ({ params: path, body, principal }) => {
      if (body.apps !== undefined) checkGrant(principal, body.apps);
      const hash = body.password === undefined ? undefined : await hashed(body.password);
      return changes.transaction(async (tx) => {
        const user = await lockManaged(tx, principal, path.name);
        const set = { role: body.role ?? user.role, apps: body.apps === undefined ? user.apps : storeApps(body.apps) };
        if (set.role !== user.role || set.apps !== user.apps) checkNotSelf(principal, user);
        const changed = { ...user, ...set };
        await updateUser(tx, user.name, set);
        await audit(tx, clock, principal, [
          { action: 'user.update', target: user.name, before: grantOf(user), after: grantOf(changed) },
        ]);
        if (hash) await setPassword(tx, clock, principal, user.name, hash);
        return userView(changed);
      });
    },
  );

  api.delete(
    '/users/:name',
    { config, schema: { tags, summary: 'Remove a user', params, response: { 204: z.undefined(), ...otherwise } } },
    async ({ params: path, principal }, reply) => {
      await changes.transaction(async (tx) => {
        const user = await lockManaged(tx, principal, path.name);
        checkNotSelf(principal, user);
        await deleteUser(tx, user.name);
        await audit(tx, clock, principal, [{ action: 'user.delete', target: user.name, before: grantOf(user) }]);
      });
      return reply.code(204).send(undefined);
    },
  );
}

function hashed(password: string): Promise<string> {
  return hashPassword(checked(() => checkPassword(password)));
}

/** An administrator manages only users with no app beyond their own, or a new password would be a way to more. */
async function lockManaged(tx: Db, by: Principal, name: string): Promise<UserRow> {
  const user = await readUser(tx, userName(name));
  if (!user || !covers(by, readApps(user.apps))) throw new Refused('notFound', `There is no user "${name}"`);
  return user;
}

/** So that the last administrator cannot lock everyone out. */
function checkNotSelf(by: Principal, user: UserRow): void {
  if (by.kind === 'user' && by.name === user.name)
    throw new Refused(
      'conflict',
      'You cannot remove yourself, or change your own role or apps. Ask another administrator.',
    );
}

function userView(user: UserRow): UserView {
  return { name: user.name, ...grantOf(user), createdAt: toIso(user.createdAt), lastLoginAt: toIso(user.lastLoginAt) };
}
