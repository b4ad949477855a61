import type { ServerKind } from './database-recipes';
import { canRun } from './system';

export type DatabaseKind = 'sqlite' | ServerKind;

export const allDatabases: DatabaseKind[] = ['sqlite', 'postgres', 'mariadb', 'mysql'];

/** The kinds that BELFRY_TEST_DATABASES names, or else all. `none` names none. */
export function wantedDatabases(setting = process.env.BELFRY_TEST_DATABASES): DatabaseKind[] {
  if (!setting) return allDatabases;
  const names = setting.split(',').map((name) => name.trim());
  const unknown = names.find((name) => name !== 'none' && !allDatabases.includes(name as DatabaseKind));
  if (unknown !== undefined) {
    throw new Error(`BELFRY_TEST_DATABASES has "${unknown}". Use none, or some of ${allDatabases.join(',')}.`);
  }
  return allDatabases.filter((kind) => names.includes(kind));
}

/** The kinds in use, for `describe.each(databases)`: those wanted and installed. */
export const databases = wantedDatabases().filter((kind) => kind === 'sqlite' || canRun(kind));

/** Those of them that are servers. */
export const serverDatabases = databases.filter((kind) => kind !== 'sqlite');
