// A pattern in a zone: this is where the daylight-saving rule lives. Instants are whole epoch seconds.
//
// A pattern that covers all 24 hours fires whenever the wall clock matches. For any other, all the times lost in a gap
// become one slot at the first instant after it, and a repeated time fires on its first pass only.

import { DAY_SECONDS } from './civil';
import { EVERY_HOUR, type Pattern } from './cron-pattern';
import { countWallTimes, nextWallTime } from './cron-wall';
import type { Span, Zone } from './zone';

/** More than any two offsets of a zone differ by. */
const MAX_SHIFT = 2 * DAY_SECONDS;

/** The first slot at or after `from`, or Infinity. */
export function nextSlot(pattern: Pattern, zone: Zone, from: number): number {
  for (let second = from; second < Infinity;) {
    const span = zone.spanAt(second);
    const slot = Math.max(second, nextWallTime(pattern, firstWallTime(pattern, span, second)) - span.offset);
    if (slot < span.end) return slot;
    // A change that comes soon may turn the clock back to a match. A later one cannot, so skip to near the match.
    second = span.end - second <= MAX_SHIFT ? span.end : Math.max(span.end, slot - MAX_SHIFT);
  }
  return Infinity;
}

/** The slots from `from` up to, but not including, `to`. */
export function countSlots(pattern: Pattern, zone: Zone, from: number, to: number): number {
  let count = 0;
  for (let second = nextSlot(pattern, zone, from); second < to;) {
    const span = zone.spanAt(second);
    const end = Math.min(span.end, to);
    // `second` is one slot, however many times lost in a gap it stands for.
    count += 1 + countWallTimes(pattern, second + 1 + span.offset, end + span.offset);
    second = nextSlot(pattern, zone, end);
  }
  return count;
}

/** The earliest wall time that can give a slot at or after `second`. */
function firstWallTime(pattern: Pattern, { start, offset, shift }: Span, second: number): number {
  if (shift === 0 || pattern.hours === EVERY_HOUR) return second + offset;
  if (shift < 0) return Math.max(second, start - shift) + offset;
  return second === start ? second + offset - shift : second + offset;
}
