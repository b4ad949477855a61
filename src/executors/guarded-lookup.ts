import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import type { LookupFunction } from 'node:net';
import { refuseLinkLocal } from '../task/link-local';

type Resolve = (hostname: string) => Promise<LookupAddress[]>;

/**
 * For a socket's `lookup`. The addresses that are checked are the ones connected to, so a name cannot change its answer
 * in between. Sockets do not look up a literal address: those are refused where they are entered.
 */
export function guardedLookup(resolve: Resolve = (hostname) => lookup(hostname, { all: true })): LookupFunction {
  // Look-ups share a few threads, so a burst of connections to one host makes only one.
  const underWay = new Map<string, Promise<LookupAddress[]>>();

  async function check(hostname: string): Promise<LookupAddress[]> {
    const addresses = await resolve(hostname).finally(() => underWay.delete(hostname));
    for (const { address } of addresses) refuseLinkLocal(address);
    return addresses;
  }

  return (hostname, { all }, answer) => {
    if (!underWay.has(hostname)) underWay.set(hostname, check(hostname));
    underWay.get(hostname)!.then(
      (addresses) => (all ? answer(null, addresses) : answer(null, addresses[0]!.address, addresses[0]!.family)),
      (error: Error) => answer(error, []),
    );
  };
}
