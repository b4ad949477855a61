/** Up to this far from Nacos's clock, the host's is taken to be the better one: it can be read without a round trip. */
const TOLERANCE_MS = 1000;

/** Epoch milliseconds that all instances agree on. A host clock that is wrong, or steps, changes nothing. */
export class ClusterClock {
  /** Added to the monotonic clock. */
  private base = hostBase();

  readonly now = (): number => Math.floor(performance.now() + this.base);

  /**
   * Takes a reading of Nacos's clock, made between two readings of the monotonic one.
   * Returns how far ahead of it the host's clock is, or 0 if that is good.
   */
  sync(nacosTime: number, sentAt: number, receivedAt: number): number {
    const [least, most] = [nacosTime - receivedAt, nacosTime + 1 - sentAt];
    const host = hostBase();
    if (!(host < least - TOLERANCE_MS || host > most + TOLERANCE_MS)) {
      // `Date.now` rounds down, so of readings that nearly agree the highest is the truest.
      if (host > this.base || host < this.base - 2) this.base = host;
      return 0;
    }
    if (this.base < least || this.base > most) this.base = least;
    return host - this.base;
  }
}

function hostBase(): number {
  return Date.now() - performance.now();
}
