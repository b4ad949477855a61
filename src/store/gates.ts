import { type Db, inBatches } from './db';
import type { GateRow, WorkerRow } from './tables';

/** `holder` is null when the gate's epoch has ended. Both come from one snapshot. */
export type GateWithHolder = GateRow & { holder: WorkerRow['state'] | null };

const UNWANTED = { wantedBy: null, wantedAt: null, replacedAt: null, busySince: null, busyUntil: null };

export function readGates(db: Db, lanes: string[]): Promise<GateWithHolder[]> {
  return inBatches(lanes, (some) =>
    db.query
      .selectFrom('belfryGates as g')
      .leftJoin('belfryWorkers as w', 'w.epoch', 'g.epoch')
      .selectAll('g')
      .select('w.state as holder')
      .where(db.oneOf('g.lane', some))
      .execute(),
  );
}

export async function wantedGates(
  db: Db,
  epochs: string[],
): Promise<(GateRow & { wantedBy: string; wantedAt: number })[]> {
  const select = db.query
    .selectFrom('belfryGates')
    .selectAll()
    .where('wantedAt', '>=', 0)
    .where(db.oneOf('epoch', epochs));
  return select.$narrowType<{ wantedBy: string; wantedAt: number }>().execute();
}

/** Returns how many were new. */
export function createGates(db: Db, gates: Pick<GateRow, 'lane' | 'epoch'>[]): Promise<number> {
  return db.insert('belfryGates', gates, 'ignore');
}

/** Compare-and-set. With `backAt`, the old holder asks for the gate again in the same write. Returns how many moved. */
export function moveGates(
  db: Db,
  moves: { lane: string; from: string; to: string; backAt?: number | undefined }[],
): Promise<number> {
  const changes = moves.map(({ lane, from, to, backAt }) => {
    const want = backAt === undefined ? {} : { wantedBy: from, wantedAt: backAt };
    return { where: { lane, epoch: from }, set: { epoch: to, ...UNWANTED, ...want } };
  });
  return db.update('belfryGates', changes);
}

export async function wantGates(
  db: Db,
  wants: { lane: string; holder: string; by: string; at: number }[],
): Promise<void> {
  await db.update(
    'belfryGates',
    wants.map(({ lane, holder, by, at }) => ({ where: { lane, epoch: holder }, set: { wantedBy: by, wantedAt: at } })),
  );
}

export async function askToReplace(db: Db, asks: Pick<GateRow, 'lane' | 'epoch' | 'replacedAt'>[]): Promise<void> {
  await db.update(
    'belfryGates',
    asks.map(({ lane, epoch, replacedAt }) => ({ where: { lane, epoch }, set: { replacedAt } })),
  );
}

export async function unwantGates(db: Db, wants: { lane: string; by: string }[]): Promise<void> {
  await db.update(
    'belfryGates',
    wants.map(({ lane, by }) => ({ where: { lane, wantedBy: by }, set: UNWANTED })),
  );
}

export async function answerBusy(
  db: Db,
  answers: Pick<GateRow, 'lane' | 'epoch' | 'busySince' | 'busyUntil'>[],
): Promise<void> {
  await db.update(
    'belfryGates',
    answers.map(({ lane, epoch, ...set }) => ({ where: { lane, epoch }, set })),
  );
}

export async function markLingering(db: Db, lanes: string[]): Promise<void> {
  await db.update(
    'belfryGates',
    lanes.map((lane) => ({ where: { lane }, set: { lingers: 1 } })),
  );
}

export async function moveLingeringGates(tx: Db, from: string, to: string): Promise<void> {
  const gates = await tx.query
    .selectFrom('belfryGates')
    .select('lane')
    .where('epoch', '=', from)
    .where('lingers', '=', 1)
    .execute();
  await moveGates(
    tx,
    gates.map(({ lane }) => ({ lane, from, to })),
  );
}
