// The faults, and the seeded driver that deals them. They overlap, but each target has one at a time.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Proxy } from '../support/proxy';
import type { Span } from './checker/evidence';
import type { Cluster, Host } from './cluster';
import { trueTime } from './ledger';
import type { Random } from './random';

interface Fault {
  name: string;
  /** Undefined for the database. */
  host?: Host;
  /** About how long it lasts. */
  ms: number;
  /** It keeps its host from the rest of the cluster. */
  isolates?: boolean;
  /** Causes it and ends it. */
  inflict(): Promise<unknown>;
}

/** Makes a fault for the host, or none if it does not apply there. All chance is drawn here, before it begins. */
type Card = (host: Host, random: Random) => Omit<Fault, 'host'> | undefined;

export interface Inflicted extends Span {
  fault: string;
  name: string;
  isolates: boolean;
}

/** Mostly around the lease of 3 s; now and then past the 10 s of a misfire and the 20 s that a silent worker is given. */
const duration = (random: Random): number =>
  random.oneIn(8) ? random.between(11_000, 26_000) : random.between(200, 6000);

function lasting(name: string, ms: number, begin: () => unknown, end: () => unknown, isolates = false) {
  const inflict = async () => {
    await begin();
    await sleep(ms);
    await end();
  };
  return { name, ms, isolates, inflict };
}

function onLinks(name: string, begin: (link: Proxy, random: number) => void): Card {
  return ({ links }, random) => {
    if (links.length === 0) return undefined;
    const chosen = random.oneIn(2) ? links : [random.pick(links)];
    const [keepBroken, latency] = [random.oneIn(3), random.between(5, 150)];
    const heal = () => chosen.forEach((link) => link.heal({ keepBroken }));
    return lasting(name, duration(random), () => chosen.forEach((link) => begin(link, latency)), heal, true);
  };
}

function loseReply(name: string, pattern: RegExp): Card {
  return ({ links: [link] }, random) => {
    const after = random.pick(['cut', 'silence'] as const);
    const inflict = () => Promise.race([link.dropNextReplyTo(pattern, { after }), sleep(5000)]);
    return link && { name, ms: 1000, inflict };
  };
}

const HOST_CARDS: Card[] = [
  ({ process }, random) =>
    lasting(
      'kill',
      random.between(0, 3000),
      () => process.kill(),
      () => process.start(),
    ),
  ({ process }) =>
    lasting(
      'restart',
      500,
      () => process.stop(),
      () => process.start(),
    ),
  ({ process }, random) =>
    lasting(
      'freeze',
      duration(random),
      () => process.freeze(),
      () => process.thaw(),
      true,
    ),
  onLinks('silent link', (link) => link.silence()),
  onLinks('held link', (link) => link.hold()),
  onLinks('slow link', (link, latency) => link.delay(latency)),
  ({ links }) => links[0] && { name: 'reset link', ms: 0, inflict: async () => links.forEach((link) => link.cut()) },
  ({ clock }, random) => {
    const offset = random.pick([-1, 1]) * random.pick([2, 90, 86_400]) * 1000;
    return clock && { name: 'clock step', ms: 0, inflict: async () => clock.set(offset) };
  },
];

const COMMIT = /(?<!auto)commit(?!ted)/;
/** For the hosts that talk to the database. */
const ENGINE_CARDS: Card[] = [
  loseReply('lost commit reply', COMMIT),
  loseReply('lost commit reply', COMMIT),
  loseReply('lost write reply', /update .belfry_(runs|gates)|straight_join .belfry_(runs|gates)/),
];

function databaseCards(cluster: Cluster): ((random: Random) => Fault)[] {
  const { database, options } = cluster;
  const cards: ((random: Random) => Fault)[] = [];
  if (options.clocks) {
    cards.push((random) => {
      const by = random.pick([-8, -2, 2, 12]) * 1000;
      return { name: 'clock step', ms: 0, inflict: async () => cluster.stepDatabaseClock(by) };
    });
  }
  if (database) {
    cards.push(
      (random) => lasting('kill', random.between(0, 2000), database.kill, database.start),
      () => lasting('restart', 0, database.stop, database.start),
      (random) => lasting('freeze', random.between(500, 7000), database.freeze, database.thaw),
    );
  }
  return cards;
}

/** One of every fault that this cluster can have, in random order. Each card takes the hosts that are free. */
function deck(cluster: Cluster, random: Random): ((free: (host: Host) => boolean) => Fault | undefined)[] {
  const engines = cluster.options.mode === 'embedded' ? cluster.workers : cluster.servers;
  const aim = (hosts: Host[], card: Card) => (free: (host: Host) => boolean) => {
    const host = random.pick(hosts.some(free) ? hosts.filter(free) : hosts);
    const fault = card(host, random);
    return fault && { ...fault, host };
  };
  return random.shuffle([
    ...HOST_CARDS.flatMap((card) => [aim(engines, card), aim(cluster.workers, card)]),
    ...ENGINE_CARDS.map((card) => aim(engines, card)),
    ...databaseCards(cluster).map((card) => () => card(random)),
  ]);
}

/** Begins a fault about every `gapMs` until there are `enough`, and resolves when the last has ended. */
export async function inflictFaults(
  cluster: Cluster,
  random: Random,
  gapMs: number,
  enough: (count: number) => boolean | Promise<boolean>,
): Promise<Inflicted[]> {
  const inflicted: Inflicted[] = [];
  // The choice of targets goes by planned times, so that it too follows from the seed.
  const targets = new Map<Host | undefined, { freeAt: number; done: Promise<void> }>();
  let cards: ReturnType<typeof deck> = [];
  for (let count = 0, now = 0; !(await enough(count));) {
    if (cards.length === 0) cards = deck(cluster, random);
    const fault = cards.pop()!((host) => (targets.get(host)?.freeAt ?? 0) <= now);
    if (!fault) continue;
    const { host, name, isolates = false } = fault;
    const before = targets.get(host);
    const done = (before?.done ?? Promise.resolve()).then(async () => {
      const from = trueTime();
      await fault.inflict();
      inflicted.push({ fault: name, name: host?.process.name ?? 'database', isolates, from, to: trueTime() });
    });
    targets.set(host, { freeAt: Math.max(now, before?.freeAt ?? 0) + fault.ms, done });
    const gap = random.between(0, 2 * gapMs);
    count++;
    now += gap;
    await sleep(gap);
  }
  await Promise.all([...targets.values()].map(({ done }) => done));
  return inflicted;
}
