// Owns one SQLite connection, and answers statements in the order they come. `null` closes it.
import { parentPort, workerData } from 'node:worker_threads';
import Sqlite from 'better-sqlite3';
import { fromBigInt } from '../columns';
import { errorCode } from './dialect';

export type Reply = { rows: string; changes: number } | { message: string; code: string };

const CACHED_STATEMENTS = 500;
const port = parentPort!;
const statements = new Map<string, Sqlite.Statement>();
let database: Sqlite.Database | undefined;

function open(): Sqlite.Database {
  const opened = new Sqlite(workerData as string, { timeout: 10_000 });
  opened.pragma('journal_mode = wal');
  opened.pragma('synchronous = full');
  opened.pragma('wal_autocheckpoint = 8000');
  return opened.defaultSafeIntegers();
}

function execute(text: string, parameters: unknown[]): Reply {
  let statement = statements.get(text);
  if (!statement) {
    if (statements.size >= CACHED_STATEMENTS) statements.clear();
    statements.set(text, (statement = (database ??= open()).prepare(text)));
  }
  if (!statement.reader) return { rows: '[]', changes: statement.run(parameters).changes };
  const rows = statement.all(parameters) as Record<string, unknown>[];
  for (const row of rows) for (const name in row) if (typeof row[name] === 'bigint') row[name] = fromBigInt(row[name]);
  return { rows: JSON.stringify(rows), changes: 0 };
}

port.on('message', (request: [string, unknown[]] | null) => {
  if (!request) {
    database?.close();
    return port.close();
  }
  try {
    port.postMessage(execute(...request));
  } catch (error) {
    port.postMessage({ message: (error as Error).message, code: errorCode(error) } satisfies Reply);
  }
});
