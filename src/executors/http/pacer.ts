const WIDTH = 64;
/** Long enough that a receiver which is merely busy is not flooded: past its listen backlog, connecting takes a second. */
const ROUND_MS = 50;

/**
 * Decides when the calls to one origin start. A burst goes quickest over a few connections that are used again and
 * again, but a fixed number would let slow calls hold up the rest. So a call takes up room only for the round in which
 * it starts, and the room doubles after each round in which calls took more than half of it.
 */
export class Pacer<Item> {
  readonly waiting = new Set<Item>();
  private width = WIDTH;
  private round = { began: -Infinity, room: 0, ended: 0 };
  private timer: NodeJS.Timeout | undefined;
  private pumping = false;

  /** `start` is given what to call when the item has ended. */
  constructor(private readonly start: (item: Item, ended: () => void) => void) {}

  add(item: Item): void {
    if (!this.timer && performance.now() - this.round.began > ROUND_MS) this.beginRound(WIDTH);
    this.waiting.add(item);
    this.pump();
  }

  private beginRound(width: number): void {
    this.width = width;
    this.round = { began: performance.now(), room: width, ended: 0 };
  }

  private pump(): void {
    const { round } = this;
    for (const item of this.waiting) {
      if (round.room === 0) break;
      round.room--;
      this.waiting.delete(item);
      this.start(item, () => this.ended(round));
    }
    // The immediate lets replies that are already in a socket count for the round.
    if (this.waiting.size > 0) this.timer ??= setTimeout(() => setImmediate(() => this.endRound()), ROUND_MS);
  }

  private endRound(): void {
    this.timer = undefined;
    this.beginRound(this.round.ended < 2 * this.width ? 2 * this.width : this.width);
    this.pump();
  }

  private ended(round: typeof this.round): void {
    round.room++;
    this.round.ended++;
    if (this.pumping || this.waiting.size === 0) return;
    // Its connection is free again in the next turn of the event loop.
    this.pumping = true;
    setImmediate(() => {
      this.pumping = false;
      this.pump();
    });
  }
}
