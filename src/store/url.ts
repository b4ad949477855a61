import { resolve } from 'node:path';

export type DatabaseUrl = { kind: 'postgres' | 'mysql'; url: string } | { kind: 'sqlite'; url: string; path: string };

export function parseDatabaseUrl(given: string): DatabaseUrl {
  const url = given.trim();
  const path = /^sqlite:(?:\/\/)?(.+)$/.exec(url)?.[1];
  if (path === ':memory:')
    throw new Error('An in-memory SQLite database would lose every run. Give a file: sqlite:PATH');
  if (path) return { kind: 'sqlite', url: `sqlite:${resolve(path)}`, path: resolve(path) };
  if (/^postgres(ql)?:\/\//.test(url)) return { kind: 'postgres', url };
  if (/^(mysql|mariadb):\/\//.test(url)) return { kind: 'mysql', url };
  throw new Error(`A database URL is sqlite:PATH, postgres://… or mysql://…, not "${withoutSecrets(url)}"`);
}

/** The URL as it may be shown. */
export function withoutSecrets(url: string): string {
  return url.startsWith('sqlite:') ? url : url.replace(/^(.*?\/\/)?.*@/s, '$1').replace(/[?;\s].*/s, '');
}

export function parseReplicaUrl(given: string, primary: string): string {
  const { kind, url } = parseDatabaseUrl(given);
  if (kind !== 'sqlite' && kind === parseDatabaseUrl(primary).kind) return url;
  throw new Error('The read database must be a PostgreSQL or MySQL replica of the database, and of the same kind');
}
