import type { Db } from './db';
import type { TokenRow } from './tables';

export async function insertTokens(db: Db, tokens: TokenRow[]): Promise<void> {
  await db.insert('belfryTokens', tokens);
}

export function findToken(db: Db, hash: string): Promise<TokenRow | undefined> {
  return db.query.selectFrom('belfryTokens').selectAll().where('hash', '=', hash).executeTakeFirst();
}
