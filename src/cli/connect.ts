// How a command reaches a server.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Client } from '../client/client';
import type { Request } from '../client/request';
import type { Page } from '../protocol/api';
import { DEFAULTS } from '../server/defaults';

const LOCAL_URLS = [DEFAULTS.host, 'localhost'].map((host) => `http://${host}:${DEFAULTS.port}`);
const CREDENTIALS_FILE = join(dirname(DEFAULTS.database.replace('sqlite:', '')), 'credentials.json');
const PAGE_SIZE = 1000;

export interface Address {
  servers: string[];
  token: string;
}

/** From BELFRY_URL and BELFRY_TOKEN. A token from the local credentials file goes only to the default local server. */
export function address(): Address {
  const { serverAddress } = require('../worker/server-address') as typeof import('../worker/server-address');
  const server = process.env.BELFRY_URL?.trim() || LOCAL_URLS[0]!;
  const isLocal = LOCAL_URLS.includes(server.replace(/\/+$/, ''));
  const token = process.env.BELFRY_TOKEN?.trim() || (isLocal ? localToken() : undefined);
  if (!token) {
    const orElse = isLocal ? `, or run this where the server made ${CREDENTIALS_FILE}` : '';
    throw new Error(`There is no token. Set BELFRY_TOKEN${orElse}.`);
  }
  try {
    return serverAddress({ server, token });
  } catch (error) {
    // The SDK's messages name its options, which here are variables.
    const { message } = error as Error;
    const reworded = message
      .replace(/^Worker option "(server|token)"/, (_, name) => (name === 'server' ? 'BELFRY_URL' : 'BELFRY_TOKEN'))
      .replace(' (its default is BELFRY_URL)', '')
      .replace('as "token"', 'in BELFRY_TOKEN');
    throw new Error(reworded, { cause: error });
  }
}

/** The typed client, and `request` for routes that it does not have. Call it in an action, so that help stays quick. */
export function connect(): Client & { request: Request } {
  const { createClient } = require('../client/client') as typeof import('../client/client');
  const { requester } = require('../client/request') as typeof import('../client/request');
  const { servers, token } = address();
  return { ...createClient({ server: servers, token }), request: requester(servers, token) };
}

/** Follows a list's cursors, up to `limit` items. `nextCursor` is not null if there are more. */
export async function collect<Item>(
  list: (query: { limit: number; cursor?: string }) => Promise<Page<Item>>,
  limit: number = Infinity,
): Promise<Page<Item>> {
  const items: Item[] = [];
  let nextCursor: string | null = null;
  do {
    const page = await list({ limit: Math.min(PAGE_SIZE, limit - items.length), cursor: nextCursor ?? undefined });
    items.push(...page.items);
    nextCursor = page.nextCursor;
  } while (nextCursor !== null && items.length < limit);
  return { items, nextCursor };
}

function localToken(): string | undefined {
  if (!existsSync(CREDENTIALS_FILE)) return undefined;
  const text = readFileSync(CREDENTIALS_FILE, 'utf8');
  try {
    return (JSON.parse(text.trim()) as { adminToken?: string }).adminToken;
  } catch {
    // The parser's own message would quote the file.
    throw new Error(`${CREDENTIALS_FILE} is not valid JSON. Mend it, or set BELFRY_TOKEN.`);
  }
}
