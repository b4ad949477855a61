import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname } from 'node:path';
import type { Db } from '../store/db';
import { initSetting, readSetting } from '../store/settings';
import { insertTokens } from '../store/tokens';
import { insertUserIfNew } from '../store/users';
import { hashPassword } from './passwords';
import { newSecret } from './secrets';
import { newToken } from './tokens';
import { FIRST_USER, newUser } from './users';

/** Where an installation's first password and tokens were written. */
export interface Credentials {
  host: string;
  file: string;
}

/** Makes the first user and tokens unless some server has. The file is written before the commit, so they are never lost. */
export async function ensureCredentials(db: Db, file: string, now: number): Promise<Credentials> {
  const stored = await readSetting(db, 'credentials');
  if (stored !== undefined) return JSON.parse(stored) as Credentials;

  const password = newSecret();
  const user = newUser({ name: FIRST_USER, role: 'admin' }, await hashPassword(password), now);
  const admin = newToken({ name: 'first admin token', role: 'admin' }, 'first start', now);
  const worker = newToken({ name: 'first worker token', role: 'worker' }, 'first start', now);
  const here: Credentials = { host: hostname(), file };
  const made = await db.transaction(async (tx) => {
    if (!(await initSetting(tx, 'credentials', JSON.stringify(here)))) return false;
    await insertTokens(tx, [admin.row, worker.row]);
    // An installation that began with BELFRY_ADMIN_TOKEN may have this user already.
    const login = (await insertUserIfNew(tx, user)) && { adminUser: user.name, adminPassword: password };
    const secrets = { ...login, adminToken: admin.token, workerToken: worker.token };
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    // One that is there already belongs to another database, whose owner may still need it.
    if (existsSync(file)) renameSync(file, `${file}.before-${now}`);
    writeFileSync(file, `${JSON.stringify(secrets, null, 2)}\n`, { mode: 0o600 });
    return true;
  });
  return made ? here : ensureCredentials(db, file, now);
}
