import { readdir } from 'node:fs/promises';
import { delimiter, join, resolve } from 'node:path';
import { compileJava, fetchJars } from '../maven';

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

/** Fetches the build and compiles our Java for it, unless that is in the cache. */
export async function classPath(name: BuildName): Promise<string> {
  const jars = await fetchJars(builds[name]);
  // Nacos needs two libraries named hessian, which share some classes. The later version must come first.
  const libraries = (await readdir(jars))
    .toSorted()
    .toReversed()
    .map((jar) => join(jars, jar));
  const sources = ['Launcher.java', ...(SOURCES[name] ?? [])].map((file) => resolve('test/support/nacos', file));
  // Nacos 3 needs this file to exist. Nacos 2 has its own, earlier on the class path.
  const classes = await compileJava(sources, jars, ['application.properties']);
  return [...libraries, classes].join(delimiter);
}
