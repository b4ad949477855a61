import { createHash } from 'node:crypto';

/** Choices that follow from a seed alone. */
export class Random {
  private drawn = 0;

  constructor(private readonly seed: string) {}

  /** A whole number from `low` to `high`, both included. */
  between(low: number, high: number): number {
    const bits = createHash('sha256')
      .update(`${this.seed} ${this.drawn++}`)
      .digest()
      .readUInt32BE();
    return low + (bits % (high - low + 1));
  }

  oneIn(count: number): boolean {
    return this.between(1, count) === 1;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)];
  }

  shuffle<Item>(items: readonly Item[]): Item[] {
    const left = [...items];
    return items.map(() => left.splice(this.between(0, left.length - 1), 1)[0]);
  }
}
