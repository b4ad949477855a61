// Keeps one connection to a server open, for as long as it is wanted: dials, pings, notices silence, and dials again.
//
//   waiting → dialling → open → waiting …
//
// Silence is counted in ticks of our own timer, so a stall of this process is not held against the server. A stall as
// long as the server's patience ends the connection instead, before any message that waited through it is acted on:
// the server may have moved those runs elsewhere.
import type { Channel, ChannelListener } from '../protocol/channel';
import { PING_EVERY_MS, type ServerMessage, SILENCE_MS, type WorkerMessage } from '../protocol/messages';
import { monotonicClock } from './clock';
import { encodeError } from './encode';

/**
 * Opens a channel, to the next server if there are several. Rejects with `RefusedError` if the worker is not let in.
 * `signal` aborts a dial that is no longer wanted. Neither the dial nor the channel should keep the process alive.
 */
export type Dial = (listener: ChannelListener<ServerMessage>, signal: AbortSignal) => Promise<Channel<WorkerMessage>>;

export class RefusedError extends Error {}

export interface ConnectorListener {
  opened(): void;
  message(message: ServerMessage): void;
  /** A dial failed or a connection ended. Another dial follows, unless `close` is called. */
  lost(problem: Error): void;
}

const TICK_MS = 200;
const FIRST_BACKOFF_MS = 50;
const MAX_BACKOFF_MS = 2000;
const REFUSED_BACKOFF_MS = 5000;
const HANDSHAKE_MS = 1000;
const MAX_HANDSHAKE_MS = 10_000;
/** A connection that ends sooner than this after the one before it does not reset the backoff. */
const FLAP_MS = 1000;

export class Connector {
  /** Stands for the present dial or connection. Events of any other are ignored. */
  private current: AbortController | undefined;
  private channel: Channel<WorkerMessage> | undefined;
  private cancelRetry: (() => void) | undefined;
  private readonly ticker: NodeJS.Timeout = setInterval(() => this.tick(), TICK_MS);
  private tickedAt: number = monotonicClock.now();
  private sentAt: number = 0;
  private silentMs: number = 0;
  private failures: number = 0;
  private flaps: number = 0;
  private succeededAt: number = -Infinity;
  private closed: boolean = false;

  constructor(
    private readonly dial: Dial,
    private readonly listener: ConnectorListener,
  ) {
    void this.connect();
  }

  send(message: WorkerMessage): void {
    this.sentAt = monotonicClock.now();
    this.channel?.send(message);
  }

  /** The server has taken this connection, so the next dial need not wait. */
  succeeded(): void {
    const now = monotonicClock.now();
    this.flaps = now - this.succeededAt < FLAP_MS ? this.flaps + 1 : 0;
    this.failures = this.flaps;
    this.succeededAt = now;
  }

  /** Ends the present connection and goes on to the next. */
  lose(problem: Error): void {
    if (!this.current) return;
    this.hangUp();
    this.listener.lost(problem);
    if (this.closed) return;
    const backoff = Math.min(MAX_BACKOFF_MS, this.failures && FIRST_BACKOFF_MS * 2 ** (this.failures - 1));
    const delay = (problem instanceof RefusedError ? REFUSED_BACKOFF_MS : backoff) * (0.5 + Math.random() / 2);
    this.failures++;
    if (delay === 0) void this.connect();
    else this.cancelRetry = monotonicClock.after(delay, () => void this.connect());
  }

  close(): void {
    this.closed = true;
    clearInterval(this.ticker);
    this.cancelRetry?.();
    this.hangUp();
  }

  /** The ticker is all that keeps the process alive. */
  unref(): void {
    this.ticker.unref();
  }

  private async connect(): Promise<void> {
    const own = (this.current = new AbortController());
    this.silentMs = 0;
    const listener: ChannelListener<ServerMessage> = {
      message: (message: ServerMessage): void => {
        if (own === this.current) this.receive(message);
      },
      closed: (): void => {
        if (own === this.current) this.lose(new Error('the connection was closed'));
      },
    };
    try {
      // Lets the constructor's caller finish, and a dial that throws at once unwind, before anything is reported.
      await Promise.resolve();
      const channel = await this.dial(listener, own.signal);
      if (own !== this.current) return channel.close();
      this.channel = channel;
      this.silentMs = 0;
      this.tickedAt = monotonicClock.now();
      this.listener.opened();
    } catch (error) {
      if (own === this.current)
        this.lose(error instanceof RefusedError ? error : new Error(encodeError(error).message));
    }
  }

  private hangUp(): void {
    const { current, channel } = this;
    this.current = this.channel = undefined;
    if (channel) channel.close();
    else current?.abort();
  }

  private receive(message: ServerMessage): void {
    if (!this.channel || this.endsForStall(monotonicClock.now())) return;
    this.silentMs = 0;
    try {
      this.listener.message(message);
    } catch (error) {
      this.lose(new Error(`a message could not be understood: ${encodeError(error).message}`));
    }
  }

  private endsForStall(now: number): boolean {
    const stall = now - this.tickedAt;
    if (stall < SILENCE_MS || !this.channel) return false;
    this.tickedAt = now;
    this.lose(new Error(`this process was blocked or frozen for ${Math.round(stall)} ms`));
    return true;
  }

  private tick(): void {
    const now = monotonicClock.now();
    if (this.endsForStall(now)) return;
    this.silentMs += Math.min(now - this.tickedAt, 2 * TICK_MS);
    this.tickedAt = now;
    const patience = this.channel ? SILENCE_MS : Math.min(MAX_HANDSHAKE_MS, HANDSHAKE_MS * Math.max(1, this.failures));
    if (this.silentMs >= patience) this.lose(new Error(`no answer came for ${patience} ms`));
    else if (now - this.sentAt >= PING_EVERY_MS - TICK_MS) this.send({ type: 'ping' });
  }
}
