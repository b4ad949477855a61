import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import mysql from 'mysql2/promise';
import pg from 'pg';

/** Runs one statement on a connection of its own. Rows come as the driver gives them: PostgreSQL's bigint is text. */
export async function query<Row = Record<string, any>>(url: string, sql: string): Promise<Row[]> {
  if (url.startsWith('sqlite:')) return (await querySqlite(url.slice('sqlite:'.length), sql)) as Row[];
  return (await (url.startsWith('mysql:') ? queryMysql(url, sql) : queryPostgres(url, sql))) as Row[];
}

/** Waits for a lock without blocking: its holder may be a server in this very process. */
async function querySqlite(path: string, sql: string): Promise<unknown[]> {
  for (const deadline = Date.now() + 30_000; ; await sleep(5)) {
    const database = new Sqlite(path, { timeout: 0 });
    try {
      const statement = database.prepare(sql);
      if (statement.reader) return statement.all();
      statement.run();
      return [];
    } catch (error) {
      if (!(error as { code?: string }).code?.startsWith('SQLITE_BUSY') || Date.now() > deadline) throw error;
    } finally {
      database.close();
    }
  }
}

async function queryMysql(uri: string, sql: string): Promise<unknown[]> {
  const connection = await mysql.createConnection({ uri, supportBigNumbers: true });
  // A lost connection also rejects the query.
  connection.on('error', () => {});
  try {
    const [rows] = await connection.query(sql);
    return Array.isArray(rows) ? rows : [];
  } finally {
    await connection.end().catch(() => connection.destroy());
  }
}

async function queryPostgres(url: string, sql: string): Promise<unknown[]> {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

/** Makes an empty database on the server that `serverUrl` names, and returns its URL. */
export async function createDatabaseOn(serverUrl: string): Promise<string> {
  const name = `test_${crypto.randomUUID().slice(0, 8)}`;
  await query(serverUrl, `create database ${name}`);
  return new URL(`/${name}`, serverUrl).href;
}
