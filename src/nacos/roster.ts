import type { Instance } from './client';

const APP = 'belfry.app';
const WORKER = 'belfry.worker';
const DRAINING = 'belfry.draining';

export interface Member {
  /** Undefined for an instance that is not Belfry's: it follows the plain oldest-timestamp rule. */
  workerId: string | undefined;
  timestamp: number;
  /** Names one registration: it changes when the instance goes to the back of the line. */
  key: string;
  draining: boolean;
}

export function metadataOf(app: string, { workerId, timestamp, draining }: Member): Record<string, string> {
  return { timestamp: String(timestamp), [APP]: app, [WORKER]: workerId!, ...(draining && { [DRAINING]: 'true' }) };
}

export function memberKey(name: string, timestamp: number): string {
  return `${name}@${timestamp}`;
}

/** What Nacos lists, oldest first, whether it calls them healthy or not. It is a hint, never a lock. */
export class Roster {
  private readonly members: Member[];

  constructor(app: string, instances: Instance[] = []) {
    const members = instances.flatMap(({ ip, port, metadata = {} }): Member[] => {
      if (!/^\d{1,13}$/.test(metadata.timestamp ?? '') || (metadata[APP] ?? app) !== app) return [];
      const [workerId, timestamp] = [metadata[WORKER], Number(metadata.timestamp)];
      const key = memberKey(workerId ?? `${ip}:${port}`, timestamp);
      return [{ workerId, timestamp, key, draining: DRAINING in metadata }];
    });
    // Until Nacos notices that a connection is dead, a worker that has reconnected is listed twice.
    const byAge = members.toSorted((a, b) => a.timestamp - b.timestamp || (a.key < b.key ? -1 : 1));
    const latest = new Map(byAge.map((member) => [member.workerId ?? member.key, member]));
    this.members = byAge.filter((member) => latest.get(member.workerId ?? member.key) === member);
  }

  get newest(): number {
    return this.members.at(-1)?.timestamp ?? 0;
  }

  /** Whether the oldest is an instance that knows nothing of the fence, and so runs the tasks whatever we do. */
  get foreignLeads(): boolean {
    const oldest = this.members.find((member) => !member.draining);
    return oldest !== undefined && oldest.workerId === undefined;
  }

  find(workerId: string): Member | undefined {
    return this.members.find((member) => member.workerId === workerId);
  }

  /** Who should hold a shard index, and who next: shard i goes to the i-th oldest, counting round. */
  line(shard: number): Member[] {
    const able = this.members.filter((member) => member.workerId !== undefined && !member.draining);
    const first = shard % (able.length || 1);
    return [...able.slice(first), ...able.slice(0, first)];
  }

  equals(other: Roster): boolean {
    return JSON.stringify(this.members) === JSON.stringify(other.members);
  }
}
