// Serves the console that the build puts in dist/console. Nothing is read until a browser asks for it.
import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { OPEN } from './guard';

const FOLDER = join(__dirname, '../console');

/** The paths of console/pages.tsx. Others stay 404s, so that a mistyped API call is not answered with a page. */
const PAGES = [
  '',
  'tasks',
  'tasks/*',
  'new-task',
  'runs',
  'runs/*',
  'workers',
  'calendars',
  'alerts',
  'users',
  'tokens',
  'audit',
];

const ASSET_NAME = /^[\w-]+\.(js|css|svg)$/;
const TYPES: Record<string, string> = {
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};

/** It has no `upgrade-insecure-requests`, which would break a console on plain HTTP. */
const POLICY =
  "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; base-uri 'self'; form-action 'self'; frame-ancestors 'none'";
const HEADERS = { 'x-content-type-options': 'nosniff', 'x-frame-options': 'DENY', 'referrer-policy': 'same-origin' };

export function consoleRoutes(app: FastifyInstance): void {
  const options = { config: OPEN, schema: { hide: true } };
  for (const page of PAGES) app.get(`/${page}`, options, sendPage);

  const zipped = new Map<string, Promise<Buffer>>();
  app.get<{ Params: { name: string } }>('/assets/:name', options, async ({ params: { name }, headers }, reply) => {
    const content = ASSET_NAME.test(name) && (await readBuilt(join('assets', name)));
    if (!content) return reply.callNotFound();
    // An asset's name holds a hash of its content.
    reply
      .type(TYPES[extname(name)]!)
      .headers({ ...HEADERS, 'cache-control': 'public, max-age=31536000, immutable', vary: 'accept-encoding' });
    if (!headers['accept-encoding']?.includes('gzip')) return reply.send(content);
    if (!zipped.has(name)) zipped.set(name, promisify(gzip)(content));
    return reply.header('content-encoding', 'gzip').send(await zipped.get(name));
  });
}

async function sendPage({ url }: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
  reply.headers({ ...HEADERS, 'cache-control': 'no-store' });
  const page = await readBuilt('index.html');
  if (!page) return reply.code(404).send('This build of Belfry has no console. `npm run build` adds it.\n');

  // The way up to the root is the same under any prefix that a proxy has taken off.
  const root = '../'.repeat(url.split('?')[0]!.split('/').length - 2) || './';
  const nonce = randomBytes(16).toString('base64');
  return reply
    .type('text/html; charset=utf-8')
    .header('content-security-policy', `${POLICY}; style-src 'self' 'nonce-${nonce}'`)
    .send(page.toString().replace('<base href="./"', `<base href="${root}"`).replace('STYLE_NONCE', nonce));
}

async function readBuilt(file: string): Promise<Buffer | undefined> {
  try {
    return await readFile(join(FOLDER, file));
  } catch (error) {
    if (['ENOENT', 'ENAMETOOLONG'].includes((error as NodeJS.ErrnoException).code!)) return undefined;
    throw error;
  }
}
