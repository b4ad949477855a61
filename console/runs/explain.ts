import type { AttemptView, RunView } from '../../src/protocol/api';
import { t } from './words';

/** In a line, why it ended as it did, or what it waits for. */
export function explain({ error, reason, missedSlots }: AttemptView & Partial<RunView>): string {
  return [missedSlots && t.missedSlots(missedSlots), reason, error && `${error.name}: ${error.message}`]
    .filter(Boolean)
    .join(' · ');
}
