// Alert channels and incidents, as the HTTP API takes and gives them.

export const INCIDENT_KINDS = [
  /** A run failed or timed out, with no retry left. */
  'failed',
  'lost',
  /** A slot is past due, and no worker can take it. */
  'overdue',
  'missed',
  /** Several slots in a row were skipped because an earlier run was still going. */
  'skipped',
  'tooLong',
  'orphaned',
  'calendarEnding',
] as const;
export type IncidentKind = (typeof INCIDENT_KINDS)[number];

/** One stretch of one kind of trouble. It sends one message when it opens, and one when it recovers. */
export interface IncidentView {
  id: string;
  kind: IncidentKind;
  /** A task's id, or for `calendarEnding` a calendar's name. */
  subject: string;
  /** Null for a calendar. */
  app: string | null;
  /** The latest error or reason. */
  detail: string;
  /** The latest run concerned. */
  runId: string | null;
  /** How many runs or slots it has touched. */
  count: number;
  openedAt: string;
  /** Null while it is open. */
  closedAt: string | null;
}

/** `GET /incidents`, latest first. */
export interface IncidentQuery {
  state?: 'open' | 'closed';
  app?: string;
  taskId?: string;
  limit?: number;
  cursor?: string;
}

export const CHANNEL_TYPES = ['webhook', 'email', 'slack', 'dingtalk', 'feishu', 'wecom'] as const;
export type ChannelType = (typeof CHANNEL_TYPES)[number];

/** `PUT /channels/{name}`. `url` and `secret` are never given back; leave them out to keep what is stored. */
export interface ChannelInput {
  type: ChannelType;
  /** The webhook's or bot's URL. For e-mail: `smtp://user:password@host:587` or `smtps://…`. */
  url?: string;
  /** What requests are signed with: required for `webhook`, optional for `dingtalk` and `feishu`. Null removes it. */
  secret?: string | null;
  /** E-mail only. */
  from?: string;
  /** E-mail only. A task's `alertEmails` are added to these. */
  to?: string[];
  /** Default, and null: all apps. */
  apps?: string[] | null;
  /** Default, and null: all kinds. */
  kinds?: IncidentKind[] | null;
  /** Of the messages. Default `en`. */
  language?: 'en' | 'zh';
  /** Default true. */
  enabled?: boolean;
}

/** `GET /channels`, `GET /channels/{name}`. */
export interface ChannelView {
  name: string;
  type: ChannelType;
  /** The URL's host and port, and nothing else of it. */
  host: string;
  hasSecret: boolean;
  from: string | null;
  to: string[];
  apps: string[] | null;
  kinds: IncidentKind[] | null;
  language: 'en' | 'zh';
  enabled: boolean;
  /** Alerts that it has yet to deliver. */
  pending: number;
  lastSentAt: string | null;
  /** Why the latest delivery failed. Null once one succeeds. */
  lastError: string | null;
}

/** `POST /channels/{name}/test` sends a test message at once, and answers 200 either way. */
export interface ChannelTest {
  ok: boolean;
  error: string | null;
}

/** The body that a `webhook` channel is sent. */
export interface WebhookBody {
  type: 'belfry.alerts' | 'belfry.test';
  timestamp: string;
  /** The message as the other channels word it. */
  text: string;
  /** `id` and `event` together name one alert, for a receiver that wants to drop repeats. */
  alerts: (IncidentView & { event: 'opened' | 'recovered' })[];
}
