import type { Db } from '../store/db';
import { writeSetting } from '../store/settings';
import { duration } from '../task/check';
import { LIMITS } from '../task/limits';
import type { Duration } from '../task/options';

/** These are the installation's. They are stored, so that a server started without one follows the others. */
export interface SharedSettings {
  /** How long ended runs are kept, unless their task says otherwise. At first 30 days. */
  retention?: Duration | undefined;
  /** How long a task may wait for a worker before it raises an alert. At first 30 s. */
  overdueAfter?: Duration | undefined;
}

export const SHARED_SETTINGS = { retention: duration(LIMITS.leastRetentionMs), overdueAfter: duration(1000) };

export async function storeSettings(db: Db, settings: SharedSettings): Promise<void> {
  for (const name of ['retention', 'overdueAfter'] as const) {
    const value = settings[name];
    if (value === undefined) continue;
    try {
      SHARED_SETTINGS[name](value);
    } catch (error) {
      throw new Error(`The setting "${name}": ${(error as Error).message}`, { cause: error });
    }
    await writeSetting(db, name, typeof value === 'number' ? `${value}ms` : value);
  }
}
