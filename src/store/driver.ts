import { CompiledQuery, type DatabaseConnection, type Driver, type QueryResult } from 'kysely';
import type { Connection, Dialect, Pool, PoolOptions } from './dialects/dialect';

/** The database could not be reached, or failed a statement. */
export class DatabaseError extends Error {
  override readonly name = 'DatabaseError';

  constructor(
    cause: unknown,
    /** It lost a race and changed nothing, so it is worth trying again at once. */
    readonly conflict: boolean = false,
  ) {
    const { message, code } = cause as { message?: string; code?: string };
    super(message || code, { cause });
  }
}

/** Lends Kysely a pool's connections, and sees that a silent database hangs nobody and a doubtful connection is not reused. */
export class PoolDriver implements Driver {
  private readonly pool: Pool;
  private readonly lent = new Set<TimedConnection>();

  constructor(
    private readonly dialect: Dialect,
    private readonly options: PoolOptions,
  ) {
    this.pool = dialect.openPool(options);
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<DatabaseConnection> {
    const { timeoutMs } = this.options;
    const coming = this.pool.acquire();
    try {
      const connection = new TimedConnection(await within(timeoutMs, coming), this.dialect, timeoutMs);
      this.lent.add(connection);
      return connection;
    } catch (error) {
      coming.then(
        (late) => late.release(),
        () => {},
      );
      throw new DatabaseError(error);
    }
  }

  beginTransaction(connection: TimedConnection): Promise<void> {
    return connection.executeAll(this.dialect.begin);
  }

  commitTransaction(connection: TimedConnection): Promise<void> {
    return connection.executeAll(['commit', ...this.dialect.afterTransaction]);
  }

  async rollbackTransaction(connection: TimedConnection): Promise<void> {
    // A broken connection is closed instead, which rolls back too. The first error is the one worth reporting.
    if (!connection.broken) await connection.executeAll(['rollback', ...this.dialect.afterTransaction]).catch(() => {});
  }

  async releaseConnection(connection: TimedConnection): Promise<void> {
    this.lent.delete(connection);
    if (connection.broken) connection.raw.destroy();
    else connection.raw.release();
  }

  /** Fails every statement under way, without waiting for its time-out. */
  interrupt(): void {
    for (const connection of this.lent) connection.interrupt?.(new Error('Gave up waiting for the database'));
  }

  destroy(): Promise<void> {
    this.interrupt();
    return within(1000, this.pool.close()).catch(() => {});
  }
}

class TimedConnection implements DatabaseConnection {
  broken = false;
  interrupt: ((error: Error) => void) | undefined;

  constructor(
    readonly raw: Connection,
    private readonly dialect: Dialect,
    private readonly timeoutMs: number,
  ) {}

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    const answer = new Promise((resolve, reject) => {
      this.interrupt = reject;
      this.raw.query(sql, parameters).then(resolve, reject);
    });
    try {
      return (await within(this.timeoutMs, answer)) as QueryResult<Row>;
    } catch (error) {
      // After a failover, only a new connection reaches the new primary.
      const conflict = this.dialect.isConflict(error);
      this.broken ||= !conflict && !this.dialect.indexExists(error);
      throw new DatabaseError(error, conflict);
    }
  }

  async executeAll(statements: readonly string[]): Promise<void> {
    for (const statement of statements) await this.executeQuery(CompiledQuery.raw(statement));
  }

  streamQuery(): never {
    throw new Error('Belfry reads in pages, not streams');
  }
}

function within<T>(ms: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`The database did not answer within ${ms} ms`)), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
