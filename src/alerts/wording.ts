// A message as plain text. Names and errors come from users' code, so each is held to one line.
import type { IncidentKind, WebhookBody } from '../protocol/alerts';

export type Alert = WebhookBody['alerts'][number];

/** With no alerts, it is a test. */
export interface Message {
  /** The same on every try. */
  id: string;
  alerts: Alert[];
}

interface Phrases extends Record<IncidentKind, string> {
  recovered: string;
  test: string;
  run: string;
  more(count: number): string;
}

const PHRASES: Record<'en' | 'zh', Phrases> = {
  en: {
    failed: 'failed',
    lost: 'lost',
    overdue: 'overdue',
    missed: 'missed',
    skipped: 'skipped repeatedly',
    tooLong: 'running too long',
    orphaned: 'orphaned',
    calendarEnding: 'calendar ending',
    recovered: 'recovered',
    test: 'this is a test of an alert channel',
    run: 'run',
    more: (count) => `… and ${count} more; the console lists them all`,
  },
  zh: {
    failed: '失败',
    lost: '丢失',
    overdue: '逾期未运行',
    missed: '错过',
    skipped: '连续跳过',
    tooLong: '运行过久',
    orphaned: '已无代码声明',
    calendarEnding: '日历即将到期',
    recovered: '已恢复',
    test: '这是一条告警渠道的测试消息',
    run: '运行',
    more: (count) => `……另有 ${count} 条，详见控制台`,
  },
};

export interface Format {
  /** Of the title and body together, in UTF-8. */
  maxBytes: number;
  /** Keeps the channel from reading anything in the text as markup or a mention. */
  escape?: (text: string) => string;
}

/** Every title starts with "Belfry", which serves as the keyword for bots that ask for one. */
export function wordMessage(
  { alerts }: Message,
  language: 'en' | 'zh',
  { maxBytes, escape = (text): string => text }: Format,
): { title: string; body: string } {
  const phrases = PHRASES[language];
  const title = escape(oneLine(`Belfry: ${headline(alerts, phrases)}`));
  const entries: string[] = [];
  let room = maxBytes - Buffer.byteLength(`${title}\n\n${phrases.more(alerts.length)}`);
  for (const alert of alerts.toSorted((a, b) => a.event.localeCompare(b.event))) {
    const entry = escape(entryOf(alert, phrases));
    room -= Buffer.byteLength(entry) + 1;
    if (room < 0) break;
    entries.push(entry);
  }
  if (entries.length < alerts.length) entries.push(phrases.more(alerts.length - entries.length));
  return { title, body: entries.join('\n') };
}

export function asText(message: Message, language: 'en' | 'zh', format: Format): string {
  const { title, body } = wordMessage(message, language, format);
  return `${title}\n${body}`.trimEnd();
}

function headline(alerts: Alert[], phrases: Phrases): string {
  const label = ({ event, kind }: Alert): string => phrases[event === 'opened' ? kind : event];
  if (alerts.length === 0) return phrases.test;
  if (alerts.length === 1) return `${alerts[0]!.subject} ${label(alerts[0]!)}`;
  const counts = new Map<string, number>();
  for (const alert of alerts) counts.set(label(alert), (counts.get(label(alert)) ?? 0) + 1);
  return [...counts].map(([what, count]) => `${count} ${what}`).join(', ');
}

function entryOf({ event, kind, subject, app, detail, runId, count, openedAt }: Alert, phrases: Phrases): string {
  const who = app === null ? subject : `${subject} (${app})`;
  if (event === 'recovered') return oneLine(`[${phrases.recovered}] ${who}: ${phrases[kind]} ×${count}, ${openedAt}`);
  return oneLine(`[${phrases[kind]}] ${who}: ${detail}${runId === null ? '' : ` (${phrases.run} ${runId})`}`);
}

export function oneLine(text: string): string {
  return text.replaceAll(/[\s\p{Control}\p{Bidi_Control}]+/gu, ' ').trim();
}
