import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Role } from '../protocol/access';
import type { TokenRow } from '../store/access-tables';
import type { Db } from '../store/db';
import { findTokens, markTokensUsed } from '../store/tokens';
import { type Clock, type Principal, readApps, storeApps } from './principal';
import { hashOf, newSecret, sameSecret } from './secrets';

export const ADMIN_TOKEN_HOLDER: Principal = { kind: 'token', name: 'BELFRY_ADMIN_TOKEN', role: 'admin', apps: null };

const MIN_LENGTH = 16;
/** How long a server trusts what it has read of a token. */
const REMEMBER_MS = 1000;
const MARK_USED_EVERY_MS = 60_000;

export function newToken(
  { name, role, apps = null }: { name: string; role: Role; apps?: readonly string[] | null | undefined },
  createdBy: string,
  createdAt: number,
): { token: string; row: TokenRow } {
  const token = `bfy_${newSecret()}`;
  const id = randomBytes(6).toString('hex');
  return {
    token,
    row: { hash: hashOf(token), id, name, role, apps: storeApps(apps), createdAt, createdBy, lastUsedAt: null },
  };
}

export function checkAdminToken(token: string): string {
  if (token.length >= MIN_LENGTH && /^[!-~]+$/.test(token)) return token;
  throw new Error(
    `BELFRY_ADMIN_TOKEN must be ${MIN_LENGTH} or more ASCII characters, with no spaces. Make one with: openssl rand -hex 24`,
  );
}

/** Resolves once no server remembers a token that was deleted before the call. */
export function untilForgotten(): Promise<void> {
  return sleep(REMEMBER_MS + 10);
}

/** Reads an Authorization header. */
export function bearerToken(header: string | undefined): string | undefined {
  return /^Bearer +(\S+)$/i.exec(header ?? '')?.[1];
}

export class Tokens {
  private readonly known = new Map<string, { principal: Principal; until: number }>();
  private readonly watchers = new Set<{ hash: string; revoked: () => void }>();
  private watching = false;

  constructor(
    private readonly db: Db,
    private readonly clock: Clock,
    readonly adminToken: string | undefined,
  ) {}

  async identify(token: string | undefined): Promise<Principal | undefined> {
    if (token === undefined) return undefined;
    if (this.isAdminToken(token)) return ADMIN_TOKEN_HOLDER;
    const hash = hashOf(token);
    const known = this.known.get(hash);
    return known && known.until > performance.now() ? known.principal : (await this.read([hash])).get(hash);
  }

  isAdminToken(text: string): boolean {
    return this.adminToken !== undefined && sameSecret(this.adminToken, text);
  }

  /** For a connection that outlasts its request. Returns what ends the watch. */
  watch(token: string, revoked: () => void): () => void {
    if (this.isAdminToken(token)) return () => {};
    const watcher = { hash: hashOf(token), revoked };
    this.watchers.add(watcher);
    if (!this.watching) void this.keepWatch();
    return () => void this.watchers.delete(watcher);
  }

  /** One statement a second, however many connections there are. */
  private async keepWatch(): Promise<void> {
    this.watching = true;
    while (this.watchers.size > 0) {
      await sleep(REMEMBER_MS, undefined, { ref: false });
      const watchers = [...this.watchers];
      // An outage of the database revokes nothing.
      const valid = await this.read([...new Set(watchers.map(({ hash }) => hash))]).catch(() => undefined);
      for (const watcher of watchers) {
        if (valid?.has(watcher.hash) === false && this.watchers.delete(watcher)) watcher.revoked();
      }
    }
    this.watching = false;
  }

  private async read(hashes: string[]): Promise<Map<string, Principal>> {
    // Counted from before the read, so that `untilForgotten` holds however slow the read is.
    const until = performance.now() + REMEMBER_MS;
    const rows = await findTokens(this.db, hashes);
    const found = new Map<string, Principal>(
      rows.map(({ hash, name, role, apps }) => [hash, { kind: 'token', name, role, apps: readApps(apps) }]),
    );
    for (const hash of hashes) this.known.delete(hash);
    for (const [hash, principal] of found) this.known.set(hash, { principal, until });

    const now = Math.floor(this.clock.now());
    const stale = rows.filter(({ lastUsedAt }) => (lastUsedAt ?? 0) < now - MARK_USED_EVERY_MS).map(({ hash }) => hash);
    // No request waits for this, and the next read tries again.
    markTokensUsed(this.db, stale, now).catch(() => {});
    return found;
  }
}
