import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { FastifyInstance, RouteOptions } from 'fastify';
import { expect, onTestFinished } from 'vitest';
import { task, type TaskContext, type UserRole } from '../../dist/index.js';
import { startTestServer, type TestServer, TOKEN, triggerUntil } from '../support/belfry';

export type Caller = ReturnType<typeof caller>;

/** Calls the API with these headers. A path that starts with `//` is taken from the server's root. */
export function caller(url: string, headers: Record<string, string> = {}) {
  return async (method: string, path: string, body?: unknown, more: Record<string, string> = {}) => {
    const response = await fetch(path.startsWith('//') ? url + path.slice(1) : `${url}/api/v1${path}`, {
      method,
      headers: { ...headers, ...(body !== undefined && { 'content-type': 'application/json' }), ...more },
      ...(body !== undefined && { body: JSON.stringify(body) }),
    });
    const text = await response.text();
    const isJson = text !== '' && response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
  };
}

export function withToken(url: string, token = TOKEN) {
  return caller(url, { authorization: `Bearer ${token}` });
}

export async function makeToken(url: string, role: string, apps?: string[]): Promise<{ id: string; token: string }> {
  const { status, body } = await withToken(url)('POST', '/tokens', { name: `the ${role}`, role, apps });
  if (status !== 201) throw new Error(body.detail);
  return body;
}

/** An app with a worker, the task `APP.job`, and a failed run whose log and error bear the app's name. */
export async function startApp(server: TestServer, app: string) {
  const taskId = `${app}.job`;
  const job = task({ taskId, tags: ['nightly'] }, (run: TaskContext) => {
    run.log.info(`a line of ${app}`);
    throw new Error(`an error of ${app}`);
  });
  const worker = await server.worker([job], { app });
  const run = await triggerUntil(server.client, taskId, 'failed');
  return { app, taskId, runId: run.id, workerId: worker.id };
}

export const PASSWORD = 'correct horse battery';

/** A caller that sends the session's cookie and CSRF token, as the console does. */
export async function logIn(url: string, name: string, password = PASSWORD) {
  const { status, body, headers } = await caller(url)('POST', '/session', { name, password });
  if (status !== 200) throw new Error(`${status} ${body.detail}`);
  const cookie = headers.get('set-cookie')!.split(';')[0];
  return Object.assign(caller(url, { cookie, 'x-csrf-token': body.csrfToken }), { cookie, session: body });
}

export async function addAndLogIn(server: TestServer, name: string, role: UserRole, apps?: string[]) {
  await server.client.users.create({ name, password: PASSWORD, role, apps });
  return logIn(server.url, name);
}

export function onFastify(listener: (fastify: FastifyInstance) => void) {
  const heard = (message) => listener(message.fastify);
  subscribe('fastify.initialization', heard);
  onTestFinished(() => void unsubscribe('fastify.initialization', heard));
}

/** A server, and its routes as it adds them. */
export async function startAndDiscover() {
  const added: RouteOptions[] = [];
  onFastify((fastify) => fastify.addHook('onRoute', (route) => void added.push({ ...route })));
  const server = await startTestServer('sqlite');
  const routes = added.flatMap(({ method, url, config }) =>
    [method].flat().map((one) => ({ method: one, url, name: `${one} ${url}`, access: (config as any).access })),
  );
  expect(routes.length).toBeGreaterThan(25);
  return { server, routes, guarded: routes.filter(({ access }) => access !== 'open') };
}
