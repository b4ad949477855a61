// Sets of small numbers as bits. A mask holds 0 to 30; a set of 0 to 59 is two masks of 30, so all stay small integers.

export const NONE = -1;
export const HALF = 30;

/** The members 0 to `count - 1`. */
export function firstBits(count: number): number {
  return count >= 31 ? 0x7fffffff : ~(-1 << count);
}

/** The lowest member that is `from` or more, or NONE. */
export function nextBit(mask: number, from: number): number {
  const rest = mask & ~firstBits(from);
  return 31 - Math.clz32(rest & -rest);
}

export function countBits(mask: number): number {
  let count = 0;
  for (let rest = mask; rest !== 0; rest &= rest - 1) count++;
  return count;
}

export function hasBit(mask: number, member: number): boolean {
  return ((mask >> member) & 1) === 1;
}

export function nextOfSixty(low: number, high: number, from: number): number {
  const inLow = nextBit(low, from);
  if (inLow !== NONE) return inLow;
  const inHigh = nextBit(high, Math.max(0, from - HALF));
  return inHigh === NONE ? NONE : inHigh + HALF;
}

/** How many members are less than `limit`. */
export function countOfSixty(low: number, high: number, limit: number): number {
  return countBits(low & firstBits(limit)) + countBits(high & firstBits(Math.max(0, limit - HALF)));
}
