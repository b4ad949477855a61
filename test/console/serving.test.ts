import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { layOut } from '../../console/graph/layout';
import { startTestServer } from '../support/belfry';

it('serves each of its pages with a strict policy, and nothing at other paths', async () => {
  const { url } = await startTestServer('sqlite');
  const paths = [...readFileSync('console/pages.tsx', 'utf8').matchAll(/path="([^"*]+)"/g)].map(([, path]) => path);
  expect(paths.length).toBeGreaterThan(10);
  const nonces = new Set<string>();
  for (const path of ['', ...paths, 'tasks/a%2Fb?from=/x/y']) {
    const response = await fetch(`${url}/${path}`);
    const page = await response.text();
    const policy = response.headers.get('content-security-policy');
    const nonce = /name="style-nonce" content="(.+?)"/.exec(page)![1];
    nonces.add(nonce);
    expect(new URL(/<base href="(.+?)"/.exec(page)![1], `http://proxy/prefix/${path}`).pathname).toBe('/prefix/');
    for (const part of ["default-src 'none'", "frame-ancestors 'none'", `'nonce-${nonce}'`])
      expect(policy).toContain(part);
    expect(policy).not.toMatch(/unsafe|upgrade-insecure/);
    expect(response.headers.get('cache-control')).toBe('no-store');
  }
  expect(nonces.size).toBe(paths.length + 2);

  for (const path of [
    'api/v1/task',
    'nothing',
    'assets/absent.js',
    'assets/..%2F..%2Findex.js',
    `assets/${'a'.repeat(900)}.js`,
  ])
    expect((await fetch(`${url}/${path}`)).status, path).toBe(404);
});

it('serves every asset to be cached for good, compressed for those who ask', async () => {
  const { url } = await startTestServer('sqlite');
  for (const name of readdirSync('dist/console/assets')) {
    for (const [accepted, encoding] of [
      ['gzip, br', 'gzip'],
      ['identity', null],
    ]) {
      const response = await fetch(`${url}/assets/${name}`, { headers: { 'accept-encoding': accepted! } });
      expect(response.headers.get('content-encoding')).toBe(encoding);
      expect(response.headers.get('cache-control')).toContain('immutable');
      expect((await response.text()) === readFileSync(`dist/console/assets/${name}`, 'utf8'), name).toBe(true);
    }
  }
});

it('ships the notices of the libraries that it bundles', () => {
  const notices = readFileSync('dist/console/LICENSES.md', 'utf8');
  for (const name of ['react', '@mantine/core', 'recharts']) expect(notices).toContain(`## ${name} - `);
});

it('lays a graph out with parents to the left, and ends on a cycle', () => {
  const cells = (parents: Record<string, string[]>) =>
    Object.fromEntries(
      [...layOut(Object.entries(parents).map(([taskId, ids]) => ({ taskId, parents: ids })))].map(
        ([taskId, { column, row }]) => [taskId, [column, row]],
      ),
    );
  expect(cells({ d: ['a', 'b', 'c'], b: ['a'], c: ['a'], a: ['unseen'] })).toEqual({
    a: [0, 0],
    b: [1, 0],
    c: [1, 1],
    d: [2, 0],
  });
  expect(cells({ a: ['b'], b: ['a'] })).toEqual({ a: [0, 0], b: [1, 0] });
});
