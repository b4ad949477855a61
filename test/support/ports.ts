import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

// Below the kernel's ephemeral range, so that no outgoing connection takes a port whose server is restarting.
const FIRST_PORT = 11_000;
const LAST_PORT = 30_000;

/**
 * A loopback TCP port that no other caller, in any process, is given while this process lives.
 * `offsets` also reserves `port + offset`, for servers that derive further ports from the first.
 */
export async function freePort(offsets: number[] = []): Promise<number> {
  for (let tries = 0; tries < 200; tries++) {
    const port = randomInt(FIRST_PORT, LAST_PORT);
    const reserved = await Promise.all([0, ...offsets].map((offset) => reserve(port + offset)));
    if (reserved.every(Boolean)) return port;
  }
  throw new Error(`Found no free port between ${FIRST_PORT} and ${LAST_PORT}`);
}

/** The UDP port of the same number is the lock: the kernel frees it however this process ends. */
async function reserve(port: number): Promise<boolean> {
  const lock = createSocket('udp4').unref();
  try {
    await once(lock.bind(port, '127.0.0.1'), 'listening');
    const probe = createServer().listen(port, '127.0.0.1');
    await once(probe, 'listening');
    await once(probe.close(), 'close');
    return true;
  } catch {
    lock.close();
    return false;
  }
}
