import type { TokenRow } from './access-tables';
import { type Db, inBatches } from './db';

export async function insertTokens(db: Db, tokens: TokenRow[]): Promise<void> {
  await db.insert('belfryTokens', tokens);
}

export function findTokens(db: Db, hashes: readonly string[]): Promise<TokenRow[]> {
  return inBatches(hashes, (some) =>
    db.query.selectFrom('belfryTokens').selectAll().where(db.oneOf('hash', some)).execute(),
  );
}

export function listTokens(db: Db): Promise<TokenRow[]> {
  return db.query.selectFrom('belfryTokens').selectAll().orderBy('id').execute();
}

export async function deleteToken(db: Db, hash: string): Promise<boolean> {
  return (await db.query.deleteFrom('belfryTokens').where('hash', '=', hash).executeTakeFirst()).numDeletedRows > 0;
}

export async function markTokensUsed(db: Db, hashes: string[], lastUsedAt: number): Promise<void> {
  await db.update(
    'belfryTokens',
    hashes.map((hash) => ({ where: { hash }, set: { lastUsedAt } })),
  );
}
