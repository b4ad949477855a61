import { startUpkeep } from '../alerts/upkeep';
import { Engine } from '../engine/engine';
import type { Log } from '../engine/log';
import { type Database, openDatabase } from '../store/database';
import { DatabaseError } from '../store/driver';
import { withoutSecrets } from '../store/url';
import { type SharedSettings, storeSettings } from './settings';

export interface CoreOptions extends SharedSettings {
  database: string;
  readDatabase?: string | undefined;
  timeZone: string | undefined;
}

/** What a server and an embedded instance have in common: the database, the engine and the duties beside it. */
export interface Core {
  readonly engine: Engine;
  stop(): Promise<void>;
}

export class UnreachableDatabase extends Error {}

export async function startCore(options: CoreOptions, log: Log): Promise<Core> {
  let database: Database | undefined;
  try {
    database = await openDatabase(options.database, options.readDatabase);
    await storeSettings(database.changes, options);
    const engine = await Engine.start(database, log, options.timeZone);
    const stopUpkeep = startUpkeep(engine);
    return {
      engine,
      async stop() {
        await Promise.all([stopUpkeep(), engine.stop()]);
        await engine.database.close();
      },
    };
  } catch (error) {
    await database?.close();
    if (!(error instanceof DatabaseError)) throw error;
    throw new UnreachableDatabase(`Cannot open the database ${withoutSecrets(options.database)}: ${error.message}`, {
      cause: error,
    });
  }
}
