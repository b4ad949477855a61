import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { freePort } from '../support/ports';
import { startProgram } from '../support/programs';
import { createScratch } from '../support/scratch';
import { canRun } from '../support/system';
import { waitFor } from '../support/wait';
import { installEnvironment, snapshotRepository } from './support';

const TIMEOUT = 300_000;
vi.setConfig({ testTimeout: TIMEOUT });

describe.runIf(canRun('package'))('npm start', () => {
  const scratch = createScratch('start');
  const clone = join(scratch.path, 'clone');
  const env = installEnvironment(scratch.path);
  beforeAll(() => void execFileSync('git', ['clone', '--quiet', snapshotRepository(scratch.path), clone]));
  afterAll(() => scratch.remove());

  /** In a process group of its own, as a terminal would run it. */
  const npmStart = (port: number | string, extra?: Record<string, string>) =>
    startProgram('npm', ['start'], {
      cwd: clone,
      detached: true,
      env: { ...env, BELFRY_PORT: String(port), ...extra },
    });

  it('takes a fresh clone to recorded runs, and stops on Ctrl-C', async () => {
    const port = await freePort();
    const start = npmStart(port);
    await start.printed(/shop\.invoices {2}sent invoice 1/, TIMEOUT);
    expect(start.output()).toContain(`http://127.0.0.1:${port}/api/v1`);

    const credentials = /Credentials +(.*)/.exec(start.output())![1]!;
    expect(start.output()).not.toContain(JSON.parse(readFileSync(credentials, 'utf8')).adminToken);
    const curl = /curl .*/.exec(start.output())![0];
    const suggested = () =>
      JSON.parse(execFileSync('sh', ['-c', curl], { cwd: clone, encoding: 'utf8', stdio: 'pipe' }));
    await waitFor(() => suggested().items.some((run: { status: string }) => run.status === 'succeeded'), {
      interval: 250,
    });

    process.kill(-start.child.pid!, 'SIGINT');
    await start.ended;
    expect(start.output()).toMatch(/Stopped\.\s*$/);
    await expect(fetch(`http://127.0.0.1:${port}/healthz`)).rejects.toThrow();
  });

  it('starts again on its own database, whatever BELFRY_DATABASE says, and stops when npm is killed', async () => {
    const port = await freePort();
    const elsewhere = join(scratch.path, 'in-real-use.db');
    const start = npmStart(port, { BELFRY_DATABASE: `sqlite:${elsewhere}` });
    await start.printed(/shop\.stock/, TIMEOUT);
    expect(existsSync(elsewhere)).toBe(false);

    start.child.kill('SIGTERM');
    await start.ended;
    await expect(fetch(`http://127.0.0.1:${port}/healthz`)).rejects.toThrow();
  });

  it('says so when the port is taken, or is no port', async () => {
    const port = await freePort();
    const occupant = createServer().listen(port, '127.0.0.1');
    onTestFinished(() => void occupant.close());
    await once(occupant, 'listening');

    for (const [setting, message] of [
      [port, `Port ${port} is already in use. Choose another: BELFRY_PORT=`],
      ['http', 'BELFRY_PORT is "http"'],
    ] as const) {
      const start = npmStart(setting);
      expect(await start.ended).toBe(1);
      expect(start.output()).toContain(message);
    }
  });
});
