import type { Db } from './db';

/** Waits for any other transaction that has taken this mutex, and holds it until this one ends. */
export async function takeMutex(tx: Db, name: 'rollups' | 'incidents'): Promise<void> {
  const lock = tx.locking(tx.query.selectFrom('belfryMutexes').select('name').where('name', '=', name));
  // Of two that create it together, one meets a duplicate key and is run again.
  if (!(await lock.executeTakeFirst())) await tx.insert('belfryMutexes', [{ name }]);
}
