import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import { NacosRefusal } from './errors';
import type { Endpoint } from './options';

const TIMEOUT_MS = 10_000;
/** Nacos 3, then Nacos 2. */
const LOGIN_PATHS = ['/v3/auth/user/login', '/v1/auth/users/login'];
const NO_SUCH_PATH = [404, 410, 501];
/** Nacos 3.1 answers a wrong password with 500. */
const REFUSED = [401, 403, 500];

export interface Token {
  accessToken: string;
  lifeMs: number;
}

/** Logs in over HTTP, as gRPC has no call for it. */
export async function logIn(
  endpoint: Endpoint,
  username: string,
  password: string,
  stopped: AbortSignal,
): Promise<Token> {
  const form = new URLSearchParams({ username, password }).toString();
  for (const path of LOGIN_PATHS) {
    const { status, body } = await post(endpoint, path, form, stopped);
    if (NO_SUCH_PATH.includes(status)) continue;
    if (REFUSED.includes(status)) {
      throw new NacosRefusal(
        `Nacos refused the login of "${username}" with status ${status}: check username and password`,
      );
    }
    if (status !== 200) throw new Error(`the login at ${endpoint.httpUrl} got status ${status}: ${body.slice(0, 200)}`);
    const { accessToken, tokenTtl } = JSON.parse(body) as { accessToken: string; tokenTtl: number };
    return { accessToken, lifeMs: tokenTtl * 1000 };
  }
  throw new NacosRefusal(
    `Nacos has no login under ${endpoint.httpUrl}: if its context path differs, add it to address`,
  );
}

async function post(
  endpoint: Endpoint,
  path: string,
  form: string,
  signal: AbortSignal,
): Promise<{ status: number; body: string }> {
  const send = endpoint.httpUrl.startsWith('https:') ? httpsRequest : httpRequest;
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const options = { ...endpoint.tls, method: 'POST', headers, agent: false, signal, timeout: TIMEOUT_MS };
  const request = send(endpoint.httpUrl + path, options).end(form);
  request.on('timeout', () => request.destroy(new Error(`the login at ${endpoint.httpUrl} got no answer`)));
  // Once the response has begun, an error reaches its reader too.
  request.on('error', () => {});
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  return { status: response.statusCode!, body: await text(response) };
}
