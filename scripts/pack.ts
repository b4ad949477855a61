// `npm run pack [-- FOLDER]` writes belfry-VERSION.tgz and belfry-worker-VERSION.tgz from the build in dist/.
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { main, npm } from './commands';

const WORKER_FOLDERS = ['schedule', 'task', 'protocol', 'worker', 'client', 'nacos', 'nestjs', 'testing'];

interface Manifest {
  name: string;
  version: string;
  files: string[];
  exports: Record<string, unknown>;
  dependencies: Record<string, string | undefined>;
  [field: string]: unknown;
}

function workerManifest({ bin: _bin, ...belfry }: Manifest): Manifest {
  const { './server': _server, ...exports } = belfry.exports;
  return {
    ...belfry,
    name: 'belfry-worker',
    description: "Belfry's SDK without the server: declare scheduled tasks in a service and run them",
    files: ['dist/index.js', 'dist/index.d.ts', ...WORKER_FOLDERS.map((folder) => `dist/${folder}`)],
    exports,
    dependencies: { ws: belfry.dependencies.ws },
  };
}

function pack(manifest: Manifest, destination: string): void {
  const stage = mkdtempSync(join(tmpdir(), 'belfry-pack-'));
  try {
    for (const path of [...manifest.files, 'LICENSE', 'README.md'].filter((file) => existsSync(file))) {
      cpSync(path, join(stage, path), { recursive: true });
    }
    writeFileSync(join(stage, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
    npm(['pack', '--loglevel=error', '--pack-destination', destination], { cwd: stage });
  } finally {
    rmSync(stage, { recursive: true });
  }
}

main(() => {
  const destination = resolve(process.argv[2] ?? '.');
  mkdirSync(destination, { recursive: true });
  // A tarball is already built. With `prepare` left in, npm would warn users about an install script.
  const {
    scripts: _,
    devDependencies: _dev,
    allowScripts: _allow,
    ...belfry
  } = JSON.parse(readFileSync('package.json', 'utf8'));
  pack(belfry, destination);
  pack(workerManifest(belfry), destination);
});
