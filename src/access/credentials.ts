import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname } from 'node:path';
import type { Db } from '../store/db';
import { initSetting, readSetting } from '../store/settings';
import { insertTokens } from '../store/tokens';
import { newToken } from './tokens';

/** Where an installation's first tokens were written. */
export interface Credentials {
  host: string;
  file: string;
}

/** Makes the first tokens unless some server has. The file is written before the commit, so they are never lost. */
export function ensureCredentials(db: Db, file: string, now: number): Promise<Credentials> {
  return db.transaction(async (tx) => {
    const here: Credentials = { host: hostname(), file };
    if (!(await initSetting(tx, 'credentials', JSON.stringify(here))))
      return JSON.parse((await readSetting(tx, 'credentials'))!) as Credentials;

    const admin = newToken({ name: 'first admin token', role: 'admin' }, 'first start', now);
    const worker = newToken({ name: 'first worker token', role: 'worker' }, 'first start', now);
    await insertTokens(tx, [admin.row, worker.row]);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    // One that is there already belongs to another database, whose owner may still need it.
    if (existsSync(file)) renameSync(file, `${file}.before-${now}`);
    writeFileSync(file, `${JSON.stringify({ adminToken: admin.token, workerToken: worker.token }, null, 2)}\n`, {
      mode: 0o600,
    });
    return here;
  });
}
