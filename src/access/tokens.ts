import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { Db } from '../store/db';
import type { Role, TokenRow } from '../store/tables';
import { findToken } from '../store/tokens';

/** Who is asking. */
export interface Principal {
  name: string;
  role: Role;
}

const MIN_LENGTH = 16;
const REMEMBER_MS = 5000;

/** Only the hash is stored. A token is random enough that a fast hash will do. */
export function newToken(name: string, role: Role, now: number): { token: string; row: TokenRow } {
  const token = `bfy_${randomBytes(24).toString('base64url')}`;
  return { token, row: { hash: hashOf(token), name, role, apps: null, createdAt: now } };
}

export function checkAdminToken(token: string): string {
  if (token.length >= MIN_LENGTH && /^[!-~]+$/.test(token)) return token;
  throw new Error(
    `BELFRY_ADMIN_TOKEN must be ${MIN_LENGTH} or more ASCII characters, with no spaces. Make one with: openssl rand -hex 24`,
  );
}

export class Tokens {
  private readonly adminHash: Buffer | undefined;
  private readonly known = new Map<string, { principal: Principal; until: number }>();

  constructor(
    private readonly db: Db,
    adminToken: string | undefined,
  ) {
    this.adminHash = adminToken === undefined ? undefined : Buffer.from(hashOf(adminToken));
  }

  /** Reads an Authorization header. */
  async identify(header: string | undefined): Promise<Principal | undefined> {
    const token = /^Bearer +(\S+)$/i.exec(header ?? '')?.[1];
    if (token === undefined) return undefined;
    const hash = hashOf(token);
    if (this.adminHash && timingSafeEqual(this.adminHash, Buffer.from(hash)))
      return { name: 'BELFRY_ADMIN_TOKEN', role: 'admin' };

    const known = this.known.get(hash);
    if (known && known.until > performance.now()) return known.principal;
    const row = await findToken(this.db, hash);
    if (!row) return void this.known.delete(hash);
    const principal = { name: row.name, role: row.role };
    this.known.set(hash, { principal, until: performance.now() + REMEMBER_MS });
    return principal;
  }
}

export function mayRunTasks({ role }: Principal): boolean {
  return role === 'admin' || role === 'worker';
}

function hashOf(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}
