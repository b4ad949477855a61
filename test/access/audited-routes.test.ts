import { expect, test } from 'vitest';
import { waitFor } from '../support/wait';
import { addAndLogIn, makeToken, PASSWORD, startAndDiscover, startApp } from './support';

/** These take a body, or end a session, and change nothing that is stored about the installation. */
const UNAUDITED = [
  'DELETE /session',
  'POST /channels/:name/test',
  'POST /schedules/preview',
  'POST /tasks/:taskId/backfill/preview',
];

test('every route that changes something says so in the audit trail', async () => {
  const { server, routes } = await startAndDiscover();
  const { client } = server;
  const { taskId, runId, workerId } = await startApp(server, 'shop');
  const incident = await waitFor(async () => (await client.incidents.list()).items[0]);
  const [delayed] = (await client.tasks.trigger(taskId, { delay: '1h' })).runIds;
  const token = await makeToken(server.url, 'viewer');
  const ana = await addAndLogIn(server, 'ana', 'admin');
  const trail = async () => (await client.audit.list({ actor: 'ana', limit: 1000 })).items.map(({ action }) => action);

  const tried: string[] = [];
  async function change(route: string, action: string, parameters: string[] = [], body?: object) {
    const [method, pattern] = route.split(' ');
    const path = pattern.replaceAll(/:\w+/g, () => encodeURIComponent(parameters.shift()!));
    const before = await trail();
    const reply = await ana(method, path, body);
    expect(reply.status, `${route} ${reply.text}`).toBeLessThan(300);
    expect(await trail(), route).toEqual([action, ...before]);
    tried.push(route);
    return reply.body;
  }

  await change('POST /incidents/:id/close', 'incident.close', [incident.id]);
  await change('POST /runs/:id/retry', 'run.retry', [runId]);
  await change('POST /runs/:id/cancel', 'run.cancel', [delayed]);
  for (const verb of ['cordon', 'uncordon']) await change(`POST /workers/:id/${verb}`, `worker.${verb}`, [workerId]);

  await change('PUT /tasks/:taskId', 'task.create', ['job'], { app: 'bank', cron: '0 3 1 1 *' });
  await change('PATCH /tasks/:taskId', 'task.override', ['job'], { retries: 2 });
  for (const verb of ['pause', 'shadow', 'resume'])
    await change(`POST /tasks/:taskId/${verb}`, `task.${verb}`, ['job']);
  for (const verb of ['pause', 'shadow', 'resume'])
    await change(`POST /tasks/${verb}`, `task.${verb}`, [], { taskIds: ['job'] });
  await change('POST /tasks/:taskId/trigger', 'task.trigger', ['job'], { delay: '1h', key: 'k' });
  await change('POST /tasks/:taskId/trigger-batch', 'task.trigger', ['job'], { items: [{ delay: '1h' }] });
  await change('POST /tasks/:taskId/cancel', 'run.cancel', ['job'], { key: 'k' });
  const range = { from: '2021-01-01T00:00:00Z', to: '2024-01-01T00:00:00Z' };
  const backfill = await change('POST /tasks/:taskId/backfill', 'backfill.start', ['job'], range);
  await change('POST /tasks/:taskId/backfills/:backfillId/cancel', 'backfill.cancel', ['job', backfill.id]);
  await change('DELETE /tasks/:taskId', 'task.delete', ['job']);
  await change('POST /apply', 'task.create', [], { apps: ['bank'], tasks: [{ taskId: 'applied', app: 'bank' }] });

  await change('PUT /calendars/:name', 'calendar.put', ['days'], {});
  await change('DELETE /calendars/:name', 'calendar.delete', ['days']);
  await change('PUT /channels/:name', 'channel.create', ['chat'], { type: 'slack', url: server.url, enabled: false });
  await change('DELETE /channels/:name', 'channel.delete', ['chat']);
  await change('POST /apps/:app/http-secret/rotate', 'httpSecret.rotate', ['shop']);
  await change('PUT /apps/:app/xxl-job-token', 'xxlJobToken.set', ['shop'], { token: 'a-token-for-executors' });
  await change('DELETE /apps/:app/xxl-job-token', 'xxlJobToken.delete', ['shop']);

  await change('POST /tokens', 'token.create', [], { name: 'ci', role: 'viewer' });
  await change('DELETE /tokens/:id', 'token.revoke', [token.id]);
  await change('POST /users', 'user.create', [], { name: 'bo', password: PASSWORD, role: 'viewer' });
  await change('PATCH /users/:name', 'user.update', ['bo'], { role: 'operator' });
  await change('DELETE /users/:name', 'user.delete', ['bo']);
  await change('POST /session', 'user.login', [], { name: 'ana', password: PASSWORD });
  await change('POST /session/password', 'user.password', [], { currentPassword: PASSWORD, newPassword: PASSWORD });

  const changing = routes
    .filter(({ method, url }) => url.startsWith('/api/v1/') && method !== 'GET' && method !== 'HEAD')
    .map(({ name }) => name.replace('/api/v1', ''));
  expect([...tried, ...UNAUDITED].toSorted()).toEqual(changing.toSorted());
}, 120_000);
