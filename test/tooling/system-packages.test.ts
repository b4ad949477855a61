import { expect, it } from 'vitest';
import { provide, type Machine } from '../../scripts/system-packages';

const suites = {
  postgres: { programs: ['postgresql', 'procps'], debian: ['postgresql', 'procps'] },
  mariadb: { programs: ['mariadb-server', 'procps'], debian: ['mariadb-server', 'procps'] },
  nginx: { programs: ['nginx'], debian: ['nginx'] },
  mysql: { programs: ['mysql-server'], conda: { spec: 'mysql-server', folder: 'unused' } },
};

/** A machine on which each package holds one program of the same name. */
function machine(programs: string[], { installs }: { installs: boolean }) {
  const asked: string[][] = [];
  function install(packages: string[]) {
    asked.push(packages);
    if (installs) programs.push(...packages);
  }
  const fake: Machine = {
    has: (name) => programs.includes(name),
    installDebianPackages: install,
    installCondaPackage: ({ spec }) => install([spec]),
  };
  return { fake, asked };
}

it('installs what is missing, all Debian packages at once', () => {
  const { fake, asked } = machine(['nginx', 'micromamba'], { installs: true });
  expect(provide(suites, fake)).toEqual({ skipped: [], notes: [] });
  expect(asked).toEqual([['postgresql', 'procps', 'mariadb-server'], ['mysql-server']]);
});

it('names the skipped suites and one install line where it cannot install', () => {
  const { skipped, notes } = provide(suites, machine(['nginx'], { installs: false }).fake);
  expect(skipped).toEqual(['postgres', 'mariadb']);
  expect(notes).toEqual([
    'Left out: mysql, an optional suite that needs micromamba.',
    'Skipped suites: postgres, mariadb.',
    'To run them:\n  sudo apt-get install --no-install-recommends postgresql procps mariadb-server',
  ]);
});

it('counts an optional suite as skipped when its installation fails', () => {
  const { fake } = machine(['micromamba'], { installs: false });
  expect(provide({ mysql: suites.mysql }, fake).skipped).toEqual(['mysql']);
});
