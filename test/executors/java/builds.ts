// XXL-JOB's executor library, unmodified. It is GPL: the tests and the benchmark fetch it, and it is never shipped.
import { delimiter, join } from 'node:path';
import { compileJava, fetchJars } from '../../support/maven';

const SHA256 = {
  '2.2.0': '5c21a974039c0370e8f618fe094614f407b81ec560a4e2426dad63cc7f1ac644',
  '2.4.2': '78c75d228be99e9b7af0ab2969a08ad9c9c38c44113d95e8ed146999a5ae2242',
  '3.3.2': '53550789905a310f3daa06d4f1d6dc459acfa31b5fd504f79157e24085742bc6',
};

export type Version = keyof typeof SHA256;

/** The arguments of `java`, to be followed by the centre's URL, the app, a port and a folder for logs. */
export async function executorCommand(version: Version, sources: string = __dirname): Promise<string[]> {
  const main = version === '2.2.0' ? 'OldExecutor' : 'Executor';
  const jars = await fetchJars({ artifact: `com.xuxueli:xxl-job-core:${version}`, sha256: SHA256[version] });
  const classes = await compileJava([join(sources, `${main}.java`)], jars);
  return ['-cp', [join(jars, '*'), classes].join(delimiter), main];
}
