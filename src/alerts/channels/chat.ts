// Chat bots. Each is sent its plainest kind of message, in which there is the least to be read as markup.
import { createHmac } from 'node:crypto';
import type { Channel } from '../channel';
import { asText, type Message, wordMessage } from '../wording';
import { postJson, Undelivered } from './post';

/** These have no escapes, yet read `<at …>`, `<@id>` and `<a …>` even in text. Full-width signs look the same to people. */
function defuse(text: string): string {
  return text.replaceAll('<', '＜').replaceAll('>', '＞').replaceAll('@', '＠');
}

export async function sendSlack({ url, language }: Channel, message: Message, signal: AbortSignal): Promise<void> {
  const escape = (text: string): string =>
    text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const text = asText(message, language, { maxBytes: 4000, escape });
  const body = { text, mrkdwn: false, parse: 'none', unfurl_links: false, unfurl_media: false };
  const reply = await postJson(new URL(url), JSON.stringify(body), signal, { quoted: true });
  if (reply.trim() !== 'ok') throw new Undelivered("the reply was not Slack's; check the URL");
}

export async function sendDingTalk(
  { url, secret, language }: Channel,
  message: Message,
  signal: AbortSignal,
): Promise<void> {
  const signed = new URL(url);
  if (secret !== null) {
    const timestamp = String(Date.now());
    signed.searchParams.set('timestamp', timestamp);
    signed.searchParams.set('sign', createHmac('sha256', secret).update(`${timestamp}\n${secret}`).digest('base64'));
  }
  const content = asText(message, language, { maxBytes: 4000, escape: defuse });
  await postToBot(signed, { msgtype: 'text', text: { content }, at: { isAtAll: false } }, signal, 'errcode', 'errmsg');
}

export async function sendFeishu(
  { url, secret, language }: Channel,
  message: Message,
  signal: AbortSignal,
): Promise<void> {
  const { title, body } = wordMessage(message, language, { maxBytes: 4000, escape: defuse });
  const paragraphs = body.split('\n').map((line) => [{ tag: 'text', text: line || title }]);
  const timestamp = String(Math.floor(Date.now() / 1000));
  // Unlike DingTalk, Feishu makes this string the key, and signs nothing with it.
  const signature = secret !== null && {
    timestamp,
    sign: createHmac('sha256', `${timestamp}\n${secret}`).digest('base64'),
  };
  const post = { [language === 'zh' ? 'zh_cn' : 'en_us']: { title, content: paragraphs } };
  await postToBot(new URL(url), { ...signature, msg_type: 'post', content: { post } }, signal, 'code', 'msg');
}

export async function sendWeCom({ url, language }: Channel, message: Message, signal: AbortSignal): Promise<void> {
  const content = asText(message, language, { maxBytes: 2048, escape: defuse });
  await postToBot(new URL(url), { msgtype: 'text', text: { content } }, signal, 'errcode', 'errmsg');
}

/** They report errors inside an HTTP 200. */
async function postToBot(
  url: URL,
  body: object,
  signal: AbortSignal,
  codeField: string,
  textField: string,
): Promise<void> {
  const text = await postJson(url, JSON.stringify(body), signal);
  let reply: Record<string, unknown> | null = null;
  try {
    reply = JSON.parse(text) as Record<string, unknown> | null;
  } catch {
    // Reported below, like any other reply without a code.
  }
  const code = reply?.[codeField];
  if (typeof code !== 'number') throw new Undelivered("the reply was not a bot's; check the URL");
  if (code !== 0) throw new Undelivered(`error ${code}: ${String(reply![textField])}`);
}
