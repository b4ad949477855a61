import type { Db } from './db';

export type SettingName = 'schemaVersion' | 'timeZone' | 'retention' | 'overdueAfter' | 'credentials' | 'graphLock' | 'nextLogId';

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
