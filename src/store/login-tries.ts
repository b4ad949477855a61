// Each function is made of single statements, so that servers counting the same subject at once lose no try.
import type { Db } from './db';

/** Counts a try, unless the subject is at its limit: then it returns when that ends. */
export async function takeTry(db: Db, subject: string, limit: number, until: number): Promise<number | undefined> {
  for (;;) {
    await db.insert('belfryLoginTries', [{ subject, tries: 0, until }], 'ignore');
    const { numUpdatedRows } = await db.query
      .updateTable('belfryLoginTries')
      .set((eb) => ({ tries: eb('tries', '+', 1) }))
      .where('subject', '=', subject)
      .where('tries', '<', limit)
      .executeTakeFirst();
    if (numUpdatedRows > 0) return undefined;
    const row = await db.query
      .selectFrom('belfryLoginTries')
      .selectAll()
      .where('subject', '=', subject)
      .executeTakeFirst();
    if (row) return row.until;
  }
}

export async function returnTry(db: Db, subject: string): Promise<void> {
  await db.query
    .updateTable('belfryLoginTries')
    .set((eb) => ({ tries: eb('tries', '-', 1) }))
    .where('subject', '=', subject)
    .where('tries', '>', 0)
    .execute();
}

export async function forgetTries(db: Db, endedBy: number): Promise<void> {
  await db.query.deleteFrom('belfryLoginTries').where('until', '<=', endedBy).execute();
}
