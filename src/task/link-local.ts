import { BlockList, isIP } from 'node:net';

let linkLocal: BlockList | undefined;

function blockList(): BlockList {
  const list = new BlockList();
  // A rule for IPv4 also covers the same address mapped into IPv6.
  list.addSubnet('169.254.0.0', 16);
  list.addSubnet('fe80::', 10, 'ipv6');
  // 169.254.0.0/16 as a NAT64 gateway is asked for it.
  list.addSubnet('64:ff9b::a9fe:0', 112, 'ipv6');
  // AWS and Alibaba Cloud serve instance credentials here, outside the link-local ranges.
  list.addAddress('fd00:ec2::254', 'ipv6');
  list.addAddress('100.100.100.200');
  return list;
}

/** Throws for an address at which a cloud may hand out the host's credentials. A name passes: check what it resolves to. */
export function refuseLinkLocal(host: string): void {
  const address = host.replace(/^\[|\]$|%.*/g, '');
  const family = isIP(address);
  if (family !== 0 && (linkLocal ??= blockList()).check(address, family === 4 ? 'ipv4' : 'ipv6'))
    throw new Error(`${address} is a link-local or cloud metadata address, which Belfry does not call`);
}
