const WIDTH = 64;
const ROUND_MS = 50;

/**
 * Decides when the calls to one origin start. A burst goes quickest over a few connections that are used again and
 * again, and past a receiver's listen backlog connecting takes a second. But a fixed number would let slow calls hold up
 * the rest. So the limit doubles after each round in which hardly any call ended, and for as long as doubling pays.
 */
export class Pacer<Item> {
  readonly waiting = new Set<Item>();
  private open = 0;
  private limit = 0;
  private ended = 0;
  private endedBefore = 0;
  /** A round is under way. */
  private timer: NodeJS.Timeout | undefined;
  private pumping = false;

  /** `start` is given what to call when the item has ended. */
  constructor(private readonly start: (item: Item, ended: () => void) => void) {}

  add(item: Item): void {
    if (!this.timer) {
      // Calls that are still open from earlier take no room.
      [this.limit, this.ended, this.endedBefore] = [this.open + WIDTH, 0, 0];
      this.beginRound();
    }
    this.waiting.add(item);
    this.pump();
  }

  private beginRound(): void {
    // The immediate lets replies that are already in a socket count for the round.
    this.timer = setTimeout(() => setImmediate(() => this.endRound()), ROUND_MS).unref();
  }

  private endRound(): void {
    this.timer = undefined;
    if (this.waiting.size === 0) return;
    if (this.ended < WIDTH / 2 || this.ended > 1.5 * this.endedBefore) this.limit *= 2;
    [this.endedBefore, this.ended] = [this.ended, 0];
    this.beginRound();
    this.pump();
  }

  private pump(): void {
    for (const item of this.waiting) {
      if (this.open >= this.limit) break;
      this.open++;
      this.waiting.delete(item);
      this.start(item, this.onEnded);
    }
  }

  private readonly onEnded = (): void => {
    this.open--;
    this.ended++;
    if (this.pumping || this.waiting.size === 0) return;
    // Its connection is free again in the next turn of the event loop.
    this.pumping = true;
    setImmediate(() => {
      this.pumping = false;
      this.pump();
    });
  };
}
