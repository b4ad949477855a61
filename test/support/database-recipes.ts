import { execFileSync } from 'node:child_process';
import { dirname } from 'node:path';
import { isRoot, program, suites } from './system';

export type ServerKind = 'postgres' | 'mariadb' | 'mysql';

/** How to run one kind of server. Durability is left at each server's default, which flushes every commit. */
export interface Recipe {
  program(): string;
  /** The account to run as, if not the caller's. */
  user(): { uid?: number; gid?: number };
  /** The command that fills an empty data folder. */
  initialise(data: string): [string, ...string[]];
  flags(data: string, port: number): string[];
  timeZoneFlags(zone: string): string[];
  url(port: number): string;
  /** Shuts down in good order without waiting for clients. */
  stopSignal: NodeJS.Signals;
}

const idOfNobody = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));

const postgres: Recipe = {
  program: () => program('postgres'),
  // PostgreSQL refuses to run as root.
  user: () => (isRoot ? { uid: idOfNobody('-u'), gid: idOfNobody('-g') } : {}),
  initialise: (data) => [program('initdb'), '-D', data, '-Upostgres', '-Atrust', '-EUTF8', '--no-locale', '--no-sync'],
  flags: (data, port) => [
    '-D',
    data,
    `--port=${port}`,
    '--listen_addresses=127.0.0.1',
    '--unix_socket_directories=',
    '--max_connections=400',
    // Inside the data folder, so that a killed server leaves nothing in /dev/shm.
    '--dynamic_shared_memory_type=mmap',
  ],
  timeZoneFlags: (zone) => [`--timezone=${zone}`],
  url: (port) => `postgres://postgres@127.0.0.1:${port}/postgres`,
  stopSignal: 'SIGINT',
};

const mysqlFolders = (data: string): string[] => [
  '--no-defaults',
  `--datadir=${data}`,
  // A starting server deletes the temporary tables that it finds, whoever made them.
  `--tmpdir=${dirname(data)}`,
  ...(isRoot ? ['--user=root'] : []),
];

const mariadb: Recipe = {
  program: () => program('mariadbd'),
  user: () => ({}),
  initialise: (data) => [
    program('mariadb-install-db'),
    ...mysqlFolders(data),
    '--auth-root-authentication-method=normal',
    '--skip-test-db',
  ],
  flags: (data, port) => [
    ...mysqlFolders(data),
    `--port=${port}`,
    '--bind-address=127.0.0.1',
    `--socket=${dirname(data)}/socket`,
    '--max-connections=400',
  ],
  // These servers follow TZ.
  timeZoneFlags: () => [],
  url: (port) => `mysql://root@127.0.0.1:${port}/mysql`,
  stopSignal: 'SIGTERM',
};

const mysql: Recipe = {
  ...mariadb,
  program: () => program(suites.mysql.programs[0]!),
  initialise: (data) => [mysql.program(), ...mysqlFolders(data), '--initialize-insecure'],
  flags: (data, port) => [...mariadb.flags(data, port), '--mysqlx=OFF'],
};

export const recipes: Record<ServerKind, Recipe> = { postgres, mariadb, mysql };
