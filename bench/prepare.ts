import { npm, main } from '../scripts/commands';
import { prepare } from '../scripts/prepare';

// The benchmark is compiled, so that no measured process carries a TypeScript loader.
main(() => {
  prepare({ mayInstallCompiler: true });
  npm(['install', '--no-save', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], { cwd: 'bench' });
  npm(['exec', '--no', '--', 'tsc', '--project', 'bench']);
});
