import type { Claim } from './fence';
import type { Link } from './link';
import type { Member } from './roster';

/** How overdue a record must be before the next in line takes it. Well under the misfire threshold. */
const GRACE_MS = 4000;
/** Each place further back waits this much longer. */
const GRACE_PER_PLACE_MS = 1000;

/**
 * Decides when this instance should try for one record. No answer here can start a slot twice: the fence sees to that.
 * A record changes hands when its owner gives it up, leaves the list, or is overdue with a write that it announced.
 */
export class Election {
  /** Set when an instance that we do not see took the record. Without it, split lists would pass it round for ever. */
  private listIsPartial = false;
  /** The first in line gets its full grace from the moment that its turn came, as far as we saw. */
  private turn = { name: '', since: 0 };

  constructor(
    private readonly link: Pick<Link, 'roster' | 'isListed' | 'settledAt' | 'epoch'>,
    private readonly workerId: string,
    private readonly shard: number,
  ) {}

  /** Whether an owner should give the record up. */
  isAnothersTurn(claim: Claim): boolean {
    return this.link.isListed && this.line(claim)[0]?.workerId !== this.workerId;
  }

  lostTo({ owner }: Claim): void {
    if (owner !== null && !this.link.roster.find(owner)) this.listIsPartial = true;
  }

  /** Whether the record has no owner, as far as the list can tell. */
  isVacant({ owner }: Claim, now: number): boolean {
    if (owner === null) return true;
    if (!this.link.roster.find(owner)) return !this.listIsPartial && now >= this.link.settledAt;
    if (owner !== this.workerId) this.listIsPartial = false;
    return false;
  }

  /** When to take the record if nothing changes until then; Infinity for never. */
  takeoverAt(claim: Claim, now: number): number {
    const line = this.line(claim);
    const place = this.link.isListed ? this.placeIn(line) : -1;
    const vacant = this.isVacant(claim, now);
    const name = `${line[0]?.key} ${vacant} ${this.link.epoch}`;
    if (name !== this.turn.name) this.turn = { name, since: now };
    if (place < 0) return Infinity;
    if (vacant && place === 0) return now;
    const due = Math.max(vacant ? 0 : (claim.next ?? Infinity), this.turn.since);
    return due + GRACE_MS + GRACE_PER_PLACE_MS * Math.max(0, place - 1);
  }

  /** For a takeover: those who had their chance. They go to the back of the line when they read this. */
  passedOver(claim: Claim): string[] {
    const line = this.line(claim);
    const ahead = line.slice(0, this.placeIn(line));
    const idle = (member: Member): boolean =>
      ahead.includes(member) || member.workerId === claim.owner || claim.passedOver.includes(member.key);
    return this.link.roster
      .line(this.shard)
      .filter(idle)
      .map(({ key }) => key);
  }

  private line({ passedOver }: Claim): Member[] {
    return this.link.roster.line(this.shard).filter(({ key }) => !passedOver.includes(key));
  }

  private placeIn(line: Member[]): number {
    return line.findIndex(({ workerId }) => workerId === this.workerId);
  }
}
