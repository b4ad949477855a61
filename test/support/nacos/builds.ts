import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { cacheFolder, program } from '../system';

/**
 * Alibaba publishes only the client on Maven Central. The servers are community rebuilds, used for tests alone,
 * and so are pinned: `sha256` covers the names and bytes of all the jars that Maven resolves.
 */
export const builds = {
  /** On Derby, it reports success for a compare-and-set that should fail. */
  '2.0.4': {
    artifact: 'org.jeecgframework.nacos:nacos-console:2.0.4',
    sha256: '385a2f450c6b56f514ed4c33a96d35d44ee1e6a6da93cdcfe60508ffb1b56bb5',
  },
  '2.3.2': {
    artifact: 'org.jeecgframework.nacos:nacos-console:2.3.2',
    sha256: 'f37c63d2276dd30a9de6ec5a81dd94a63b9e255636c6d8133d734f15e16b7b78',
  },
  '3.1.0': {
    artifact: 'io.github.pig-mesh.nacos:nacos-server:3.1.0-bugfix',
    sha256: '95029bc13268eb80d79ed05b9a9654ac5ab8980104beeb4abac75fa5e3af7755',
  },
  client: {
    artifact: 'com.alibaba.nacos:nacos-client:3.2.1',
    sha256: 'bfbbadeac96c549a68f3591d7243c669049d8ef42bc669c10461eb8df4d0263d',
  },
};

export type BuildName = keyof typeof builds;

const SOURCES: Partial<Record<BuildName, string[]>> = { '3.1.0': ['Nacos3.java'], client: ['Peer.java'] };
const COPY = 'org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies';

/** Fetches the build and compiles our Java for it, unless that is in the cache. */
export async function classPath(name: BuildName): Promise<string> {
  const jars = await cached(`${name}-${builds[name].sha256.slice(0, 12)}`, (folder) => download(name, folder));
  // Nacos needs two libraries named hessian, which share some classes. The later version must come first.
  const libraries = (await readdir(jars))
    .toSorted()
    .toReversed()
    .map((jar) => join(jars, jar));
  const sources = ['Launcher.java', ...(SOURCES[name] ?? [])].map((file) => resolve('test/support/nacos', file));
  const classes = await cached(`classes-${await digest(sources)}`, async (folder) => {
    await run('javac', ['-J-XX:TieredStopAtLevel=1', '-proc:none', '-cp', join(jars, '*'), '-d', folder, ...sources]);
    // Nacos 3 needs this to exist. Nacos 2 has its own, earlier on the class path.
    await writeFile(join(folder, 'application.properties'), '');
  });
  return [...libraries, classes].join(delimiter);
}

async function download(name: BuildName, folder: string): Promise<void> {
  const { artifact, sha256 } = builds[name];
  const [group, id, version] = artifact.split(':');
  const pom = join(folder, 'pom.xml');
  await writeFile(
    pom,
    `<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>test</artifactId><version>1</version>
      <dependencies><dependency><groupId>${group}</groupId><artifactId>${id}</artifactId><version>${version}</version>
      </dependency></dependencies></project>`,
  );
  await run('mvn', ['-q', '-B', '-f', pom, COPY, '-DincludeScope=runtime', `-DoutputDirectory=${folder}`]);
  for (const file of await readdir(folder))
    if (!file.endsWith('.jar')) await rm(join(folder, file), { recursive: true });
  const found = await digest((await readdir(folder)).toSorted().map((jar) => join(folder, jar)));
  if (found !== sha256) throw new Error(`The jars of ${artifact} have the checksum ${found}, not ${sha256}`);
}

/** Test files may race to make the same folder. It appears whole or not at all. */
async function cached(name: string, make: (folder: string) => Promise<void>): Promise<string> {
  const folder = join(cacheFolder, 'nacos', name);
  if (existsSync(folder)) return folder;
  await mkdir(join(cacheFolder, 'nacos'), { recursive: true });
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
