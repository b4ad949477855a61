import { join } from 'node:path';
import { type Client, createClient } from '../../dist/index.js';
import { TOKEN } from '../support/belfry';
import { freePort } from '../support/ports';
import { startProgram, userEnvironment } from '../support/programs';
import { waitFor } from '../support/wait';

/** A server in a process of its own, to be killed. */
export async function startServerProcess(database: string, flags: string[] = [], port?: number) {
  port ??= await freePort();
  const command = [join(__dirname, '../../dist/cli/main.js'), 'server', '--database', database, '--port', String(port)];
  const env = userEnvironment({ BELFRY_ADMIN_TOKEN: TOKEN });
  const program = startProgram(process.execPath, [...command, ...flags], { env });
  await program.printed(/listening/);
  const url = `http://127.0.0.1:${port}`;
  async function kill() {
    program.child.kill('SIGKILL');
    await program.ended;
  }
  return { url, port, kill, client: createClient({ server: url, token: TOKEN }) };
}

export function workersActive(client: Client, count: number, app?: string) {
  return waitFor(async () => {
    const active = (await client.workers.list(app ? { app } : {})).items.filter(({ status }) => status === 'active');
    return active.length === count && active;
  });
}

export async function logOf(client: Client, runId: string): Promise<string[]> {
  return (await client.runs.logs(runId, { limit: 1000 })).items.map(({ message }) => message);
}
