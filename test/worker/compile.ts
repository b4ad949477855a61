import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';

/** Builds `sources` with tsc as a user's project in `folder`, with belfry and these packages (name → path) installed. */
export async function compileProject(folder, sources, compilerOptions, packages = {}) {
  const modules = join(folder, 'node_modules');
  cpSync('dist', join(modules, 'belfry/dist'), { recursive: true });
  cpSync('package.json', join(modules, 'belfry/package.json'));
  mkdirSync(join(modules, '@types'));
  for (const [name, path] of Object.entries({
    ws: 'node_modules/ws',
    '@types/node': 'node_modules/@types/node',
    ...packages,
  })) {
    symlinkSync(resolve(path), join(modules, name));
  }
  for (const [name, text] of Object.entries(sources)) writeFileSync(join(folder, name), text);
  const options = {
    target: 'es2022',
    module: 'nodenext',
    strict: true,
    skipLibCheck: true,
    types: ['node'],
    ...compilerOptions,
  };
  writeFileSync(
    join(folder, 'tsconfig.json'),
    JSON.stringify({ compilerOptions: options, files: Object.keys(sources) }),
  );
  await promisify(execFile)(resolve('node_modules/.bin/tsc'), ['-p', folder]).catch((error) => {
    throw new Error(`tsc failed:\n${error.stdout}`, { cause: error });
  });
}
