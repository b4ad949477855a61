import type { XxlJobGroup } from '../protocol/documents';
import { batches } from './batch';
import type { Db } from './db';

/** In order of id. */
export async function listGroups(db: Db): Promise<XxlJobGroup[]> {
  const rows = await db.query.selectFrom('belfryXxlJobGroups').select('definition').orderBy('id').execute();
  return rows.map(({ definition }) => JSON.parse(definition) as XxlJobGroup);
}

/** Removes the groups with these ids, and then adds `groups`. */
export async function replaceGroups(tx: Db, ids: number[], groups: XxlJobGroup[]): Promise<void> {
  for (const some of batches(ids, () => 0))
    await tx.query.deleteFrom('belfryXxlJobGroups').where(tx.oneOf('id', some)).execute();
  await tx.insert(
    'belfryXxlJobGroups',
    groups.map((group) => ({ id: group.id, definition: JSON.stringify(group) })),
  );
}
