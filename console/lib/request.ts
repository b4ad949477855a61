import { CSRF_HEADER } from '../../src/protocol/access';
import { API_PATH, type Problem } from '../../src/protocol/api';
import { common } from '../ui/words';
import { BASE } from './base';

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Empty values are left out. */
export type Query = Record<string, string | number | boolean | null | undefined>;

let csrfToken: string | null = null;

export function rememberCsrfToken(token: string | null): void {
  csrfToken = token;
}

/** A template tag that escapes each value as one segment of a path. */
export function path(parts: TemplateStringsArray, ...segments: string[]): string {
  return String.raw(parts, ...segments.map(encodeURIComponent));
}

export function withQuery(target: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== '');
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return given.length > 0 ? `${target}?${search.toString()}` : target;
}

export function get<Reply>(target: string, query: Query = {}, signal?: AbortSignal): Promise<Reply> {
  return request(withQuery(target, query), { signal });
}

export function send<Reply = unknown>(
  method: 'POST' | 'PUT' | 'PATCH' | 'DELETE',
  target: string,
  body?: object,
): Promise<Reply> {
  const headers = {
    ...(body && { 'content-type': 'application/json' }),
    ...(csrfToken && { [CSRF_HEADER]: csrfToken }),
  };
  return request(target, { method, headers, body: JSON.stringify(body) });
}

/** A PUT that refuses to replace what is there. */
export async function create(target: string, body: object): Promise<void> {
  const existing = await get(target).catch((error: ApiError) => (error.status === 404 ? null : Promise.reject(error)));
  if (existing) throw new Error(common.taken);
  await send('PUT', target, body);
}

/** Longer than a followed log's wait. Without it a silent server would leave old figures looking current. */
const READ_TIMEOUT_MS = 30_000;

async function request<Reply>(target: string, init: RequestInit): Promise<Reply> {
  const signal = init.signal && AbortSignal.any([init.signal, AbortSignal.timeout(READ_TIMEOUT_MS)]);
  const response = await fetch(new URL(`.${API_PATH}${target}`, BASE), { ...init, signal }).catch(() => {
    throw new ApiError(0, common.unreachable);
  });
  if (response.ok) return (response.status === 204 ? undefined : await response.json()) as Reply;
  // A proxy's error page is not JSON.
  const problem = (await response.json().catch(() => ({}))) as Partial<Problem>;
  throw new ApiError(response.status, problem.detail ?? `HTTP ${response.status}`);
}
