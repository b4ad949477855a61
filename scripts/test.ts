// `npm test [-- --quick] [-- VITEST ARGUMENTS]`
import { allDatabases, wantedDatabases } from '../test/support/database-kinds';
import { suites } from '../test/support/system';
import { main, ScriptError, succeeds } from './commands';
import { prepare } from './prepare';
import { provide } from './system-packages';

/** What `--quick` leaves out. */
const SLOW = ['test/package/**', 'test/examples/**', 'test/faults/**', 'test/nacos/**', '**/*.slow.test.ts'];

main(() => {
  const quick = process.argv.includes('--quick');
  const vitestArguments = process.argv.slice(2).filter((argument) => argument !== '--quick');
  if (quick) {
    process.env.BELFRY_TEST_DATABASES ??= 'sqlite';
    vitestArguments.push(...SLOW.map((pattern) => `--exclude=${pattern}`));
  }

  const unwanted: string[] = allDatabases.filter((kind) => !wantedDatabases().includes(kind));
  const wanted = Object.entries(suites).filter(([name]) => !unwanted.includes(name));
  const { skipped, notes } = provide(quick ? {} : Object.fromEntries(wanted));
  if (unwanted.length > 0) notes.push(`Databases left out on request: ${unwanted.join(', ')}.`);
  if (process.env.CI === 'true' && skipped.length > 0) {
    throw new ScriptError([...notes, 'With CI=true a skipped suite is a failure.'].join('\n'));
  }

  prepare({ mayInstallCompiler: true });
  const passed = succeeds(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', ...vitestArguments]);
  for (const note of notes) console.log(note);
  process.exitCode = passed ? 0 : 1;
});
