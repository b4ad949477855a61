import { rmSync } from 'node:fs';
import { findProgram, isRoot, type Suite } from '../test/support/system';
import { succeeds } from './commands';

export const installLine = (packages: string[]): string =>
  `sudo apt-get install --no-install-recommends ${packages.join(' ')}`;

// Debian starts a server's service as it installs it, unless policy-rc.d says no. A machine's own policy is kept.
const APT_INSTALL = `
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
  trap 'rm -f $policy' EXIT
  trap 'exit 1' HUP INT TERM
  printf '#!/bin/sh\\nexit 101\\n' > $policy && chmod +x $policy
fi
apt-get update -qq
apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=120 "$@" > /dev/null`;

/** Does nothing unless this is root on Debian or a relative. */
export function installDebianPackages(packages: string[]): void {
  if (!isRoot || !findProgram('apt-get')) return;
  console.log(`Installing system packages: ${packages.join(' ')}`);
  succeeds('sh', ['-c', APT_INSTALL, 'sh', ...packages], {
    env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' },
  });
}

function installCondaPackage({ spec, folder }: NonNullable<Suite['conda']>): void {
  console.log(`Installing ${spec} from conda-forge into ${folder}`);
  const flags = ['--quiet', '--yes', '--override-channels', '--channel', 'conda-forge'];
  // Half an installation would pass for a whole one next time.
  if (!succeeds('micromamba', ['create', ...flags, '--prefix', folder, spec])) {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** What `provide` needs of the machine. */
export interface Machine {
  has(program: string): boolean;
  installDebianPackages(packages: string[]): void;
  installCondaPackage(conda: NonNullable<Suite['conda']>): void;
}

const thisMachine: Machine = { has: (name) => !!findProgram(name), installDebianPackages, installCondaPackage };

export interface Provision {
  /** Suites that should run and cannot. */
  skipped: string[];
  /** What to tell the user about them, and about optional suites that are left out. */
  notes: string[];
}

/** Installs what the suites need where that is allowed, and reports what is still missing. */
export function provide(suites: Record<string, Suite>, machine = thisMachine): Provision {
  const missing = (): [string, Suite][] =>
    Object.entries(suites).filter(([, suite]) => !suite.programs.every((name) => machine.has(name)));
  const missingPackages = (): string[] => [...new Set(missing().flatMap(([, suite]) => suite.debian ?? []))];
  const hasMicromamba = machine.has('micromamba');

  if (missingPackages().length > 0) machine.installDebianPackages(missingPackages());
  for (const [, { conda }] of missing()) if (conda && hasMicromamba) machine.installCondaPackage(conda);

  const skipped: string[] = [];
  const notes: string[] = [];
  for (const [name, { conda }] of missing()) {
    if (conda && !hasMicromamba) notes.push(`Left out: ${name}, an optional suite that needs micromamba.`);
    else skipped.push(name);
  }
  if (skipped.length > 0) notes.push(`Skipped suites: ${skipped.join(', ')}.`);
  if (missingPackages().length > 0) notes.push(`To run them:\n  ${installLine(missingPackages())}`);
  return { skipped, notes };
}
