import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { buildExample } from '../../scripts/examples';
import { startTestServer, TOKEN } from '../support/belfry';
import { createDatabase } from '../support/databases';
import { freePort } from '../support/ports';
import { startProgram, userEnvironment } from '../support/programs';
import { canRun, type SuiteName } from '../support/system';

interface Example {
  /** Starts what the example talks to, and gives the variables that point at it. */
  environment(): Promise<Record<string, string>>;
  /** Output to wait for. Some of it must come from a handler. */
  prints: RegExp[];
  needs?: SuiteName;
}

async function withServer() {
  return { BELFRY_URL: (await startTestServer('sqlite')).url, BELFRY_TOKEN: TOKEN };
}

const examples: Record<string, Example> = {
  server: { environment: withServer, prints: [/sent invoice 1/, /checked the stock/] },
  nest: { environment: withServer, prints: [/Sent "Digest of/] },
  express: {
    environment: async () => ({ ...(await withServer()), PORT: String(await freePort()) }),
    prints: [/See http/, /Removed abandoned carts/],
  },
  embedded: {
    environment: async () => ({ DATABASE_URL: await createDatabase('sqlite') }),
    prints: [/Wrote the sales report/],
  },
};

it('knows every example', () => {
  const folders = readdirSync('examples', { withFileTypes: true }).filter((entry) => entry.isDirectory());
  // test/nacos/programs.ts runs the one that needs a Nacos.
  expect(folders.map(({ name }) => name).toSorted()).toEqual([...Object.keys(examples), 'nacos'].toSorted());
});

for (const [name, { environment, prints, needs }] of Object.entries(examples)) {
  it.runIf(!needs || canRun(needs))(`examples/${name} runs its tasks, and ends on SIGTERM`, async () => {
    const app = startProgram(process.execPath, [buildExample(name)], { env: userEnvironment(await environment()) });
    for (const pattern of prints) await app.printed(pattern);
    app.child.kill('SIGTERM');
    expect([0, 'SIGTERM']).toContain(await app.ended);
  });
}
