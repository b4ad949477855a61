import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { freePort } from '../support/ports';
import { startProxy } from '../support/proxy';
import { waitFor } from '../support/wait';

/** A proxy before an echo server. `heard` is what reached the server. */
async function proxiedEcho() {
  const target = { heard: '', closed: 0 };
  const port = await freePort();
  const server = createServer((socket) => {
    socket.on('data', (chunk) => (target.heard += chunk)).on('close', () => target.closed++);
    socket.on('error', () => {}).pipe(socket);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const proxy = await startProxy(port);
  onTestFinished(async () => {
    await proxy.close();
    server.close();
  });
  async function open() {
    const socket = connect(proxy.port, '127.0.0.1').on('error', () => {});
    const client = { socket, received: '' };
    socket.on('data', (chunk) => (client.received += chunk)).write('hello ');
    await waitFor(() => client.received === 'hello ');
    client.received = '';
    return client;
  }
  return { proxy, target, open };
}

/** Long enough for loopback traffic to arrive, had it been let through. */
const quietSpell = () => new Promise((resolve) => setTimeout(resolve, 100));

describe('the proxy', () => {
  it('holds traffic, then delivers it in order', async () => {
    const { proxy, target, open } = await proxiedEcho();
    const client = await open();
    proxy.hold();
    client.socket.write('one ');
    await quietSpell();
    client.socket.write('two');
    expect(target.heard).toBe('hello ');
    proxy.heal();
    await expect.poll(() => client.received, { timeout: 30_000 }).toBe('one two');
  });

  it('passes neither bytes nor a close while silent, and resets what it broke on healing', async () => {
    const { proxy, target, open } = await proxiedEcho();
    const [talker, leaver] = [await open(), await open()];
    proxy.silence();
    talker.socket.write('lost');
    leaver.socket.destroy();
    await quietSpell();
    expect(target).toEqual({ heard: 'hello hello ', closed: 0 });
    proxy.heal();
    await waitFor(() => talker.socket.closed && target.closed === 2);
    await open();
  });

  it('loses the reply to a matching request that did arrive', async () => {
    const { proxy, target, open } = await proxiedEcho();
    const dropped = proxy.dropNextReplyTo(/commit/i);
    const client = await open();
    client.socket.write('COMMIT');
    await dropped;
    await waitFor(() => client.socket.closed);
    expect([target.heard, client.received]).toEqual(['hello COMMIT', '']);
  });

  it('delays each direction', async () => {
    const { proxy, open } = await proxiedEcho();
    proxy.delay(50);
    const began = performance.now();
    await open();
    expect(performance.now() - began).toBeGreaterThanOrEqual(100);
  });
});

it('never gives out a port twice', async () => {
  const ports = await Promise.all(Array.from({ length: 500 }, () => freePort()));
  expect(new Set(ports).size).toBe(500);
});

it('gives up on a condition that hangs or throws, saying what it waited for', async () => {
  await expect(waitFor(() => new Promise(() => {}), { timeout: 30, message: 'a reply' })).rejects.toThrow('a reply');
  const cause = new Error('refused');
  await expect(waitFor(() => Promise.reject(cause), { timeout: 30 })).rejects.toMatchObject({ cause });
});
