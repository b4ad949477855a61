import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { wordMessage } from '../../dist/alerts/wording.js';
import { type ChannelInput, task } from '../../dist/index.js';
import { startTestServer, TOKEN, triggerUntil } from '../support/belfry';
import { waitFor } from '../support/wait';
import { fails, SECRET, startMock } from './support';

const NAME = '<!channel> <@all> @所有人 <at user_id="all"></at> *b* & [a](b)';
const ERROR = '<script>x</script>\r\nBcc: eve@example.com\n[recovered] forged';
const BOT_SECRET = 'SEC-of-the-bot';
const PASSWORD = 'p@ss/word';

async function startMail() {
  const mails: { to: string[]; raw: string }[] = [];
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    allowInsecureAuth: true,
    onAuth: ({ password }, _, done) =>
      password === PASSWORD ? done(null, { user: 1 }) : done(new Error(`Not ${password}`)),
    onRcptTo: ({ address }, _, done) => done(address.startsWith('nobody') ? new Error('No such user') : null),
    onData(stream, { envelope }, done) {
      void text(stream).then((raw) =>
        done(void mails.push({ to: envelope.rcptTo.map(({ address }) => address), raw })),
      );
    },
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const { port } = server.server.address() as AddressInfo;
  return { mails, url: (password = PASSWORD) => `smtp://belfry:${encodeURIComponent(password)}@127.0.0.1:${port}` };
}

test('each channel gets its own format and signature, in which markup and mentions stay text', async () => {
  const { client, worker } = await startTestServer('sqlite');
  const mock = await startMock((response, { url }) =>
    response.end(url.pathname === '/slack' ? 'ok' : '{"errcode":0,"code":0}'),
  );
  const { mails, url: mailUrl } = await startMail();
  const secrets = { webhook: SECRET, dingtalk: BOT_SECRET, feishu: BOT_SECRET, slack: undefined, wecom: undefined };
  for (const [type, secret] of Object.entries(secrets)) {
    const language = type === 'wecom' ? 'zh' : 'en';
    await client.channels.put(type, {
      type,
      secret,
      language,
      url: `${mock.url}/${type}?access_token=kept`,
    } as ChannelInput);
  }
  await client.channels.put('mail', {
    type: 'email',
    url: mailUrl(),
    from: 'belfry@example.com',
    to: ['ops@example.com'],
  });
  await worker([task({ taskId: NAME, alertEmails: ['ops@example.com', 'owner@example.com'] }, fails(ERROR))]);
  const run = await triggerUntil(client, NAME, 'failed');
  await waitFor(() => mock.requests.length === 5 && mails.length === 2);
  const sent = Object.fromEntries(mock.requests.map((request) => [request.url.pathname.slice(1), request]));
  const { webhook, slack, dingtalk, feishu, wecom } = sent;

  expect(new Webhook(SECRET).verify(webhook.raw, webhook.headers as Record<string, string>)).toMatchObject({
    type: 'belfry.alerts',
    alerts: [{ event: 'opened', kind: 'failed', subject: NAME, app: 'shop', detail: `Error: ${ERROR}`, runId: run.id }],
  });

  expect(slack.body).toMatchObject({ mrkdwn: false, text: expect.stringContaining('&lt;!channel&gt; &lt;@all&gt;') });
  expect(slack.body.text).not.toMatch(/[<>]|& /);

  const { timestamp, sign, access_token: kept } = Object.fromEntries(dingtalk.url.searchParams);
  expect(Math.abs(Number(timestamp) - Date.now())).toBeLessThan(60_000);
  expect([sign, kept]).toEqual([
    createHmac('sha256', BOT_SECRET).update(`${timestamp}\n${BOT_SECRET}`).digest('base64'),
    'kept',
  ]);

  expect(Math.abs(Number(feishu.body.timestamp) - Date.now() / 1000)).toBeLessThan(60);
  expect(feishu.body.sign).toBe(
    createHmac('sha256', `${feishu.body.timestamp}\n${BOT_SECRET}`).update('').digest('base64'),
  );
  expect(feishu.body).toMatchObject({
    msg_type: 'post',
    content: { post: { en_us: { content: [[{ tag: 'text' }]] } } },
  });

  expect(wecom.body).toEqual({ msgtype: 'text', text: { content: expect.stringContaining('[失败]') } });
  for (const { raw } of [dingtalk, feishu, wecom]) {
    expect(raw).toContain('＠所有人');
    expect(raw).not.toMatch(/[<>@]/);
  }
  for (const content of [slack.body.text, dingtalk.body.text.content, wecom.body.text.content])
    expect(content.split('\n')).toHaveLength(2);

  expect(mails.map(({ to }) => to.join()).sort()).toEqual(['ops@example.com', 'owner@example.com']);
  const [headers] = mails[0].raw.split('\r\n\r\n');
  expect(headers).toMatch(/^Content-Type: text\/plain/m);
  expect(headers).not.toMatch(/^Bcc/im);
});

test("a message keeps within its channel's bytes, and counts what it leaves out", () => {
  const alert = {
    event: 'opened',
    kind: 'failed',
    subject: '😀'.repeat(64),
    app: '店'.repeat(64),
    detail: '错'.repeat(300),
    runId: '1',
  };
  for (const count of [1, 2, 1000]) {
    const { title, body } = wordMessage({ id: '1', alerts: Array(count).fill(alert) }, 'zh', { maxBytes: 2048 });
    expect(Buffer.byteLength(`${title}\n${body}`)).toBeLessThanOrEqual(2048);
    expect(body).toMatch(count === 1 ? /运行 1\)$/ : new RegExp(`另有 ${count - 1} 条`));
  }
});

test('the test button reports each kind of refusal, and no reply or audit entry holds a secret', async () => {
  const { client, url } = await startTestServer('sqlite');
  const mock = await startMock();
  const mail = await startMail();
  const hook = `${mock.url}/hooks/path-token?key=query-token`;
  const email = { type: 'email', from: 'belfry@example.com' } as const;
  const echo = 'bad path-token query-token';
  const cases: [ChannelInput, status: number, reply: string, error: string | null][] = [
    [
      { type: 'dingtalk', url: hook, secret: BOT_SECRET },
      200,
      `{"errcode":310000,"errmsg":"${echo} ${BOT_SECRET}"}`,
      'error 310000: bad *** *** ***',
    ],
    [{ type: 'dingtalk' }, 200, '{"errcode":0}', null],
    [{ type: 'feishu', url: hook }, 200, '{"code":19021,"msg":"sign match fail"}', 'error 19021: sign match fail'],
    [{ type: 'wecom', url: hook }, 200, '<html>', "the reply was not a bot's; check the URL"],
    [{ type: 'slack', url: hook }, 403, echo, 'HTTP 403 bad *** ***'],
    [{ type: 'webhook', url: hook, secret: SECRET }, 302, echo, 'HTTP 302'],
    [{ ...email, url: mail.url('wrong-token') }, 0, '', 'Invalid login: 535 Not ***'],
    [
      { ...email, url: mail.url(), to: ['a@example.com', 'nobody@example.com'] },
      0,
      '',
      'the mail server refused nobody@example.com',
    ],
    [email, 0, '', null],
  ];
  const replies: unknown[] = [];
  for (const [input, status, reply, error] of cases) {
    mock.reply = (response) => response.writeHead(status, { location: mock.url }).end(reply);
    replies.push(await client.channels.put('one', input));
    expect(await client.channels.test('one')).toEqual({ ok: error === null, error });
  }
  expect(mock.requests).toHaveLength(6);
  expect(mock.requests[1].url.searchParams.has('sign')).toBe(true);

  replies.push(await client.channels.list());
  await client.channels.delete('one');
  await expect(client.channels.test('one')).rejects.toMatchObject({ status: 404 });
  const audit = await (await fetch(`${url}/api/v1/audit`, { headers: { authorization: `Bearer ${TOKEN}` } })).text();
  expect(audit).toMatch(/channel\.delete.*channel\.update.*channel\.create/);
  expect(JSON.stringify(replies) + audit).not.toMatch(/-token|SEC-of|whsec|p(@|%40)ss/);
});

test('a channel that could not work is refused, without quoting its URL', async () => {
  const { client } = await startTestServer('sqlite');
  const url = 'http://127.0.0.1/a-token';
  const smtp = { type: 'email', url: 'smtp://127.0.0.1', from: 'a@example.com' };
  for (const [input, message] of [
    [{ type: 'slack' }, '"url" is required'],
    [{ type: 'slack', url: 'ftp://127.0.0.1/a-token' }, 'starts with https:// or http://'],
    [{ type: 'slack', url, secret: 'x' }, 'takes no "secret"'],
    [{ type: 'slack', url, kinds: [] }, 'would match nothing'],
    [{ type: 'webhook', url }, 'needs a "secret"'],
    [{ ...smtp, from: undefined }, 'needs "from"'],
    [{ ...smtp, url: 'smtp://me:a-token%@127.0.0.1' }, 'write % as %25'],
    [{ ...smtp, url: 'smtp://127.0.0.1?a-token' }, 'ends with its host and port'],
    [{ ...smtp, to: ['a@example.com, b@example.com'] }, 'is not one address'],
  ] as [ChannelInput, string][]) {
    const error = await client.channels.put('bad', input).catch((thrown) => thrown);
    expect(error).toMatchObject({ status: 400, message: expect.stringContaining(message) });
    expect(error.message).not.toContain('a-token');
  }
  expect((await client.channels.list()).items).toEqual([]);
});
