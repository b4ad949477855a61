import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort } from './ports';

type Pattern = string | RegExp | ((request: string, connection: object) => boolean);

export interface Proxy {
  port: number;
  /** Drops all traffic, on old and new connections, and closes nothing: neither end learns of the other's close. */
  silence(): void;
  /** Keeps all traffic back until `heal`. */
  hold(): void;
  /**
   * Ends `silence`, `hold` and `delay`, and delivers what was held. A connection that lost bytes is reset, as
   * its stream has a hole, unless `keepBroken` leaves it silent for good.
   */
  heal(options?: { keepBroken?: boolean }): void;
  /** Resets every open connection. New ones are accepted. */
  cut(): void;
  /**
   * Lets the next request that matches reach the target, and loses the reply. The connection is then reset, or
   * left silent. Resolves once the reply is lost. The pattern must lie within one chunk, read as Latin-1.
   */
  dropNextReplyTo(pattern: Pattern, options?: { after?: 'cut' | 'silence' }): Promise<void>;
  /** Adds latency in each direction, keeping order. */
  delay(ms: number): void;
  close(): Promise<void>;
}

interface Trap {
  pattern: Pattern;
  after: 'cut' | 'silence';
  sprung(): void;
}

/** A TCP proxy in front of a loopback port, for making the network misbehave. */
export async function startProxy(targetPort: number): Promise<Proxy> {
  const faults: Faults = { mode: 'pass', delay: 0, traps: [] };
  const links = new Set<Link>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const target = connect({ host: '127.0.0.1', port: targetPort, allowHalfOpen: true, noDelay: true });
    const link: Link = new Link(client, target, faults, () => links.delete(link));
    links.add(link);
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const cut = (): void => links.forEach((link) => link.cut());

  return {
    port,
    cut,
    silence: () => void (faults.mode = 'silence'),
    hold: () => void (faults.mode = 'hold'),
    delay: (ms) => void (faults.delay = ms),
    heal({ keepBroken = false } = {}) {
      faults.mode = 'pass';
      faults.delay = 0;
      for (const link of links) {
        if (link.broken && !keepBroken) link.cut();
        else link.flush();
      }
    },
    dropNextReplyTo: (pattern, { after = 'cut' } = {}) =>
      new Promise((sprung) => faults.traps.push({ pattern, after, sprung })),
    async close() {
      cut();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

interface Faults {
  mode: 'pass' | 'hold' | 'silence';
  delay: number;
  traps: Trap[];
}

/** One proxied connection. Closes queue up behind data, so faults apply to them too. */
class Link {
  broken = false;
  private queue: { due: number; deliver(): void }[] = [];
  private timer?: NodeJS.Timeout;
  private trap?: Trap;

  constructor(
    private readonly client: Socket,
    private readonly target: Socket,
    private readonly faults: Faults,
    onClosed: () => void,
  ) {
    client.on('data', (chunk: Buffer) => {
      const trap = this.takeTrap(chunk);
      this.send(() => {
        this.trap ??= trap;
        target.write(chunk);
      });
    });
    target.on('data', (chunk: Buffer) => (this.trap ? this.spring(this.trap) : this.send(() => client.write(chunk))));
    for (const [from, to] of [
      [client, target],
      [target, client],
    ] as const) {
      from.on('end', () => this.send(() => to.end()));
      from.on('error', () => this.send(() => to.destroy()));
      from.on('close', () => to.destroyed && onClosed());
    }
  }

  flush(): void {
    clearTimeout(this.timer);
    while (this.faults.mode !== 'hold' && this.queue[0]) {
      const wait = this.queue[0].due - performance.now();
      if (wait > 0) {
        this.timer = setTimeout(() => this.flush(), wait);
        return;
      }
      this.queue.shift()!.deliver();
    }
  }

  cut(): void {
    clearTimeout(this.timer);
    this.queue = [];
    for (const socket of [this.client, this.target]) {
      if (socket.readyState === 'open') socket.resetAndDestroy();
      else socket.destroy();
    }
  }

  private send(deliver: () => void): void {
    if (this.faults.mode === 'silence') this.broken = true;
    if (this.broken) return;
    this.queue.push({ due: performance.now() + this.faults.delay, deliver });
    this.flush();
  }

  private takeTrap(chunk: Buffer): Trap | undefined {
    const { traps, mode } = this.faults;
    if (traps.length === 0 || this.broken || mode === 'silence') return undefined;
    const text = chunk.toString('latin1');
    const index = traps.findIndex(({ pattern }) => {
      if (typeof pattern === 'function') return pattern(text, this);
      return typeof pattern === 'string' ? text.includes(pattern) : text.search(pattern) >= 0;
    });
    return index < 0 ? undefined : traps.splice(index, 1)[0];
  }

  private spring(trap: Trap): void {
    this.trap = undefined;
    this.broken = true;
    if (trap.after === 'cut') this.cut();
    trap.sprung();
  }
}
