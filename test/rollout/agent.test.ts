import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runReaches, startTestServer, TOKEN, triggerUntil } from '../support/belfry';
import { startProgram, userEnvironment } from '../support/programs';
import { waitFor } from '../support/wait';
import { belfry, fileWith, MAIN, scratchFolder } from './support';

const job = (taskId: string, command: string) => `# belfry: { taskId: ${taskId} }\r\n@yearly ${command}\r\n`;

async function startAgent(url: string, crontab: string) {
  const env = userEnvironment({ BELFRY_URL: url, BELFRY_TOKEN: TOKEN });
  const agent = startProgram(
    process.execPath,
    [MAIN, 'agent', '--crontab', fileWith(crontab, 'crontab'), '--app', 'ops'],
    { env },
  );
  await agent.printed(/is running \d+ job/);
  return agent;
}

test('the agent runs the local commands as cron would, and nothing that a server sends', async () => {
  const { url, client } = await startTestServer('sqlite');
  const home = scratchFolder();
  const agent = await startAgent(
    url,
    `HOME=${home}\r\nWORD = "a $b"\r\n` +
      job('shows', String.raw`printf '\%s|\%s|\%s\n' "$WORD" "$BELFRY_TOKEN$1" "$PWD"; cat; printf 中文%in\%put`) +
      job('fails', 'echo oops >&2; exit 3') +
      job('hangs', '(while :; do echo >> beats; sleep 0.05; done) & wait') +
      job('leaves', '(while [ -d "$HOME" ]; do sleep 0.2; done) &'),
  );
  const log = (id: string, lines: number) =>
    waitFor(async () => {
      const { items } = await client.runs.logs(id);
      return items.length >= lines && items.map(({ level, message }) => `${level} ${message}`);
    });

  await client.tasks.patch('shows', { params: { command: 'touch sent' }, name: '$(touch sent)' });
  const shown = await triggerUntil(client, 'shows', 'succeeded', { params: '; touch sent' });
  expect(await log(shown.id, 3)).toEqual([`info a $b||${home}`, 'info in%put', 'info 中文']);
  expect(existsSync(`${home}/sent`)).toBe(false);

  const failed = await triggerUntil(client, 'fails', 'failed');
  expect(JSON.stringify(failed.error)).toContain('The command exited with 3');
  expect(await log(failed.id, 1)).toEqual(['warn oops']);

  const [id] = (await client.tasks.trigger('hangs')).runIds;
  await waitFor(() => existsSync(`${home}/beats`));
  await client.runs.cancel(id!);
  await runReaches(client, id!, 'cancelled');
  await triggerUntil(client, 'leaves', 'succeeded');
  const beats = readFileSync(`${home}/beats`).length;
  await triggerUntil(client, 'leaves', 'succeeded');
  expect(readFileSync(`${home}/beats`)).toHaveLength(beats);

  agent.child.kill('SIGTERM');
  expect(await agent.ended).toBe(0);
});

test.runIf(process.getuid?.() === 0)("as root, it runs a system crontab's job as its user", async () => {
  const { url, client } = await startTestServer('sqlite');
  await startAgent(
    url,
    `HOME=/\n${job('who', 'nobody test "$(id -un) $LOGNAME $(id -G | wc -w)" = "nobody nobody 1"')}`,
  );
  expect((await triggerUntil(client, 'who', 'succeeded')).attempt).toBe(1);
});

test('a dry run needs no server, and shows how each line is read', async () => {
  const file = fileWith('CRON_TZ=Asia/Tokyo\n0 9 * * 1 /bin/echo $(date +%F)\n', 'crontab');
  const { out } = await belfry(undefined, 'agent', '--crontab', file, '--app', 'ops', '--dry-run');
  expect(out).toMatch(
    /line 1: sets CRON_TZ[^]*next +Mon \S+ 09:00:00 GMT\+09:00[^]*command +\/bin\/echo \$\(date \+\n[^]*first % ends/,
  );
});
