import { connect, type ClientHttp2Session, type ClientHttp2Stream } from 'node:http2';
import { ReplyError } from './errors';
import type { Endpoint } from './options';
import { encodeFrame, FrameReader, type Payload } from './payload';

/** Waits are counted in ticks, so that time in which this process was blocked is not held against Nacos. */
const TICK_MS = 250;
const TIMEOUT_TICKS = 20;
const OK = 200;

interface Call {
  ticks: number;
  reject(error: Error): void;
}

export interface ConnectionListener {
  pushed(payload: Payload): void;
  /** Called once, also after `close`. */
  closed(cause: Error): void;
}

/**
 * One HTTP/2 session, which to Nacos is one client: what it registered goes when it goes.
 * It never reconnects, and any request that fails without an answer from Nacos ends it.
 */
export class Connection {
  private readonly session: ClientHttp2Session;
  private readonly calls = new Set<Call>();
  private readonly ticker = setInterval(() => this.tick(), TICK_MS);
  private cause: Error | undefined;
  private acknowledged?: () => void;

  constructor(
    endpoint: Endpoint,
    private readonly listener: ConnectionListener,
  ) {
    this.session = connect(endpoint.grpcUrl, endpoint.tls);
    this.session.on('error', (error: Error) => this.close(error));
    this.session.on('close', () => this.close(new Error('Nacos closed the connection')));
    this.session.on('goaway', () => this.close(new Error('Nacos is shutting down')));
  }

  get local(): { ip: string; port: number } {
    const { localAddress, localPort } = this.session.socket;
    return { ip: localAddress!, port: localPort! };
  }

  async open(namespace: string): Promise<void> {
    const check = await this.request('ServerCheckRequest', {});
    const stream = this.stream('/BiRequestStream/requestBiStream', (payload) => this.answer(stream, payload));
    stream.on('close', () => this.close(new Error('Nacos ended its stream')));
    stream.on('end', () => this.close(new Error('Nacos ended its stream')));
    const labels = { source: 'sdk', module: 'naming' };
    const setup = { clientVersion: 'Belfry', tenant: namespace, labels, abilityTable: {} };
    stream.write(encodeFrame('ConnectionSetupRequest', setup));
    await this.call<void>((resolve) => {
      // Before 2.3 nothing says when the set-up is done.
      if (check.supportAbilityNegotiation) this.acknowledged = resolve;
      else setTimeout(resolve, TICK_MS).unref();
    });
  }

  async request(type: string, body: object, headers?: Record<string, string>): Promise<Payload['body']> {
    const reply = await this.call<Payload['body']>((resolve) => {
      this.stream('/Request/request', (payload) => resolve(payload.body)).end(encodeFrame(type, body, headers));
    });
    if (reply.resultCode !== OK) throw new ReplyError(Number(reply.errorCode), String(reply.message));
    return reply;
  }

  close(cause: Error): void {
    if (this.cause) return;
    this.cause = cause;
    clearInterval(this.ticker);
    this.session.destroy();
    for (const call of this.calls) call.reject(cause);
    this.listener.closed(cause);
  }

  private async call<Value>(start: (resolve: (value: Value) => void) => void): Promise<Value> {
    if (this.cause) throw this.cause;
    let call: Call;
    try {
      return await new Promise<Value>((resolve, reject) => {
        this.calls.add((call = { ticks: 0, reject }));
        start(resolve);
      });
    } finally {
      this.calls.delete(call!);
    }
  }

  private tick(): void {
    for (const call of this.calls) {
      if (++call.ticks > TIMEOUT_TICKS) this.close(new Error(`no answer in ${(TICK_MS * TIMEOUT_TICKS) / 1000} s`));
    }
  }

  private stream(path: string, receive: (payload: Payload) => void): ClientHttp2Stream {
    const headers = { ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers' };
    const stream = this.session.request(headers);
    const reader = new FrameReader();
    const checkStatus = ({ 'grpc-status': status = '0', 'grpc-message': message }: Record<string, unknown>): void => {
      if (status !== '0') this.close(new Error(`gRPC status ${String(status)}: ${String(message)}`));
    };
    stream.on('response', checkStatus).on('trailers', checkStatus);
    stream.on('error', (error: Error) => this.close(error.cause instanceof Error ? error.cause : error));
    stream.on('data', (chunk: Buffer) => {
      try {
        for (const payload of reader.push(chunk)) if (!this.cause) receive(payload);
      } catch (error) {
        this.close(error as Error);
      }
    });
    return stream;
  }

  private answer(stream: ClientHttp2Stream, payload: Payload): void {
    const { type, body } = payload;
    if (type === 'SetupAckRequest') return this.acknowledged?.();
    if (type === 'ConnectResetRequest') return this.close(new Error('Nacos asked this client to reconnect'));
    stream.write(encodeFrame(type.replace(/Request$/, 'Response'), { requestId: body.requestId, resultCode: OK }));
    this.listener.pushed(payload);
  }
}
