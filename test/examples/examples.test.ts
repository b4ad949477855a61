import { readdirSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { startServer } from '../../dist/server/index.js';
import { buildExample } from '../../scripts/examples';
import { createDatabase } from '../support/databases';
import { freePort } from '../support/ports';
import { startProgram, userEnvironment } from '../support/programs';
import { canRun, type SuiteName } from '../support/system';

interface Example {
  /** Starts what the example talks to, and gives the variables that point at it. */
  environment(): Promise<Record<string, string>>;
  /** Output that only a handler can print. */
  prints: RegExp[];
  needs?: SuiteName;
}

async function withServer() {
  const [port, adminToken] = [await freePort(), 'a-token-for-the-examples'];
  const server = await startServer({ database: await createDatabase('sqlite'), host: '127.0.0.1', port, adminToken });
  onTestFinished(() => server.stop());
  return { BELFRY_URL: `http://127.0.0.1:${port}`, BELFRY_TOKEN: adminToken };
}

const examples: Record<string, Example> = {
  server: { environment: withServer, prints: [/sent invoice 1/, /checked the stock/] },
};

it('knows every example', () => {
  const folders = readdirSync('examples', { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(folders.map(({ name }) => name).toSorted()).toEqual(Object.keys(examples).toSorted());
});

for (const [name, { environment, prints, needs }] of Object.entries(examples)) {
  it.runIf(!needs || canRun(needs))(`examples/${name} runs its tasks, and ends on SIGTERM`, async () => {
    const app = startProgram(process.execPath, [buildExample(name)], { env: userEnvironment(await environment()) });
    for (const pattern of prints) await app.printed(pattern);
    app.child.kill('SIGTERM');
    expect([0, 'SIGTERM']).toContain(await app.ended);
  });
}
