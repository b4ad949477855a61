import type { Db } from './db';

export type SettingName =
  | 'schemaVersion'
  | 'timeZone'
  | 'retention'
  | 'overdueAfter'
  | 'credentials'
  | 'graphLock'
  | 'nextLogId'
  | 'nextJobId';

export async function readSetting(db: Db, name: SettingName): Promise<string | undefined> {
  return (await db.query.selectFrom('belfrySettings').select('value').where('name', '=', name).executeTakeFirst())
    ?.value;
}

/** Stores the value unless there is one, and says whether it did. */
export async function initSetting(db: Db, name: SettingName, value: string): Promise<boolean> {
  return (await db.insert('belfrySettings', [{ name, value }], 'ignore')) === 1;
}

export async function writeSetting(db: Db, name: SettingName, value: string): Promise<void> {
  if (!(await initSetting(db, name, value))) await db.update('belfrySettings', [{ where: { name }, set: { value } }]);
}

/** Returns the first of `count` numbers that nobody else is given, none of them below `least`. */
export async function reserveNumbers(db: Db, name: SettingName, count: number, least: number): Promise<number> {
  await initSetting(db, name, String(least));
  for (;;) {
    const value = (await readSetting(db, name))!;
    const first = Math.max(Number(value), least);
    const change = { where: { name, value }, set: { value: String(first + count) } };
    if ((await db.update('belfrySettings', [change])) === 1) return first;
  }
}
