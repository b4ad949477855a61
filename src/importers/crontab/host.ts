// What a crontab's reading depends on in this machine.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';

export interface Account {
  name: string;
  uid: number;
  gid: number;
  home: string;
}

export interface Host {
  /** Whom the agent runs as. */
  self: Account;
  account(name: string): Account | undefined;
  hasProgram(name: string, path: string): boolean;
}

export function thisHost(): Host {
  const self = ownAccount();
  const accounts = new Map<string, Account | undefined>([[self.name, self]]);
  return {
    self,
    account(name) {
      if (!accounts.has(name)) accounts.set(name, lookUp(name));
      return accounts.get(name);
    },
    hasProgram: (name, path) => path.split(':').some((folder) => isFile(join(folder, name))),
  };
}

function ownAccount(): Account {
  try {
    const { username, uid, gid, homedir } = userInfo();
    return { name: username, uid, gid, home: homedir };
  } catch {
    // A container may run under a number that has no account.
    const [uid, gid] = [process.getuid!(), process.getgid!()];
    return { name: String(uid), uid, gid, home: process.env.HOME ?? '/' };
  }
}

/** Through getent, since /etc/passwd lacks the accounts of a directory service. */
function lookUp(name: string): Account | undefined {
  const { stdout, status } = spawnSync('getent', ['passwd', '--', name], { encoding: 'utf8' });
  const [found, , uid, gid, , home = '/'] = status === 0 ? stdout.split(':') : [];
  return found === name ? { name, uid: Number(uid), gid: Number(gid), home } : undefined;
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
