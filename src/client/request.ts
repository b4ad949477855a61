import { API_PATH, type Problem } from '../protocol/api';

/** The server's answer to a request that it could not meet. */
export class ApiError extends Error {
  override readonly name = 'ApiError';

  constructor(
    readonly status: number,
    readonly problem: Problem,
  ) {
    super(problem.detail);
  }
}

export type Request = <Reply>(
  method: string,
  path: string,
  options?: { query?: object; body?: unknown },
) => Promise<Reply>;

interface Reply {
  status: number;
  text: string;
}

const TIMEOUT_MS = 120_000;
/** Errors after which the request has certainly not been acted on. */
const NOT_SENT = new Set(['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'EHOSTUNREACH', 'ENETUNREACH']);

/** Stays with one server, and goes on to the next when that is safe: the request was a read, or was never sent. */
export function requester(servers: string[], token: string): Request {
  let current = 0;
  return async <Body>(
    method: string,
    path: string,
    { query = {}, body }: { query?: object; body?: unknown } = {},
  ): Promise<Body> => {
    const entries = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(
      entries.map(([name, value]): [string, string] => [
        name,
        value instanceof Date ? value.toISOString() : String(value),
      ]),
    );
    const target = API_PATH + path + (search.size > 0 ? `?${search.toString()}` : '');
    const json = body === undefined ? undefined : JSON.stringify(body);

    for (let index = current, tries = 1; ; index = (index + 1) % servers.length, tries++) {
      const last = tries === servers.length;
      const reply = await send(method, servers[index]! + target, token, json).catch((error: NodeJS.ErrnoException) => {
        if (!last && (method === 'GET' || NOT_SENT.has(error.code ?? ''))) return undefined;
        current = (index + 1) % servers.length;
        throw new Error(`Cannot reach Belfry at ${servers[index]}: ${error.message || error.code}`, { cause: error });
      });
      if (!reply || (reply.status === 503 && method === 'GET' && !last)) continue;
      current = reply.status === 503 ? (index + 1) % servers.length : index;
      return bodyOf(reply, servers[index]!) as Body;
    }
  };
}

// Not `fetch`, which takes a millisecond longer for each call.
function send(method: string, url: string, token: string, json: string | undefined): Promise<Reply> {
  const { request } = require(url.startsWith('https:') ? 'node:https' : 'node:http') as typeof import('node:http');
  const headers = {
    authorization: `Bearer ${token}`,
    ...(json !== undefined && { 'content-type': 'application/json' }),
  };
  return new Promise((resolve, reject) => {
    const sent = request(url, { method, headers, timeout: TIMEOUT_MS }, (response) => {
      let text = '';
      response.setEncoding('utf8').on('data', (chunk: string) => (text += chunk));
      response.on('end', () => resolve({ status: response.statusCode!, text })).on('error', reject);
    });
    sent.on('timeout', () => sent.destroy(new Error(`no answer within ${TIMEOUT_MS / 1000} s`)));
    sent.on('error', reject).end(json);
  });
}

function bodyOf({ status, text }: Reply, server: string): unknown {
  if (status === 204) return undefined;
  let body: Partial<Problem> | undefined;
  try {
    body = JSON.parse(text) as Partial<Problem>;
  } catch {
    // A proxy's error page, or some other service: the message below covers both.
  }
  if (body && status < 300) return body;
  const detail = `${server} answered HTTP ${status}, and not as Belfry does; check the URL`;
  throw new ApiError(status, { type: 'about:blank', title: `HTTP ${status}`, status, detail, ...body });
}
