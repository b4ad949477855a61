// Jars from Maven Central and our own Java compiled against them, kept in the cache folder.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { cacheFolder, program } from './system';

export interface Artifact {
  /** `group:id:version` */
  artifact: string;
  /** Covers the names and bytes of all the jars that Maven resolves. */
  sha256: string;
}

const COPY = 'org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies';

/** The folder that holds the artifact and all it needs. */
export function fetchJars({ artifact, sha256 }: Artifact): Promise<string> {
  return cached(`${artifact.split(':')[1]}-${sha256.slice(0, 12)}`, async (folder) => {
    const coordinates = (text: string): string =>
      text
        .split(':')
        .map((part, index) => `<${TAGS[index]}>${part}</${TAGS[index]}>`)
        .join('');
    const pom = join(folder, 'pom.xml');
    await writeFile(
      pom,
      `<project><modelVersion>4.0.0</modelVersion>${coordinates('test:test:1')}
        <dependencies><dependency>${coordinates(artifact)}</dependency></dependencies></project>`,
    );
    await run('mvn', ['-q', '-B', '-f', pom, COPY, '-DincludeScope=runtime', `-DoutputDirectory=${folder}`]);
    for (const file of await readdir(folder))
      if (!file.endsWith('.jar')) await rm(join(folder, file), { recursive: true });
    const found = await digest((await readdir(folder)).toSorted().map((jar) => join(folder, jar)));
    if (found !== sha256) throw new Error(`The jars of ${artifact} have the checksum ${found}, not ${sha256}`);
  });
}

const TAGS = ['groupId', 'artifactId', 'version'];

/** The folder of their classes, and of the empty files named in `beside`. */
export async function compileJava(sources: string[], jars: string, beside: string[] = []): Promise<string> {
  const name = [basename(jars), 'classes', (await digest(sources)).slice(0, 12), ...beside].join('-');
  return cached(name, async (folder) => {
    await run('javac', ['-J-XX:TieredStopAtLevel=1', '-proc:none', '-cp', join(jars, '*'), '-d', folder, ...sources]);
    for (const file of beside) await writeFile(join(folder, file), '');
  });
}

/** Test files may race to make the same folder. It appears whole or not at all. */
async function cached(name: string, make: (folder: string) => Promise<void>): Promise<string> {
  const folder = join(cacheFolder, 'java', name);
  if (existsSync(folder)) return folder;
  await mkdir(dirname(folder), { recursive: true });
  const draft = await mkdtemp(`${folder}.draft-`);
  try {
    await make(draft);
    await rename(draft, folder);
  } catch (error) {
    await rm(draft, { recursive: true });
    if (!existsSync(folder)) throw error;
  }
  return folder;
}

async function digest(paths: string[]): Promise<string> {
  const hash = createHash('sha256');
  for (const path of paths) hash.update(basename(path)).update(await readFile(path));
  return hash.digest('hex');
}

async function run(name: string, args: string[]): Promise<void> {
  const env = { MAVEN_OPTS: '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC', ...process.env };
  await promisify(execFile)(program(name), args, { env }).catch((error) => {
    throw new Error(`${name} failed:\n${error.stdout}${error.stderr}`);
  });
}
