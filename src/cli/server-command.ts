import { once } from 'node:events';
import { isIP } from 'node:net';
import { hostname } from 'node:os';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULTS } from '../server/defaults';
import type { Server, ServerOptions } from '../server/server';
import { withoutSecrets } from '../store/url';

export function addServerCommand(program: Command): void {
  program
    .command('server')
    .description('run a scheduler server; any number may share a PostgreSQL or MySQL database')
    .addOption(
      new Option('--database <url>', 'sqlite:PATH, postgres://… or mysql://…')
        .env('BELFRY_DATABASE')
        .default(DEFAULTS.database),
    )
    .addOption(
      new Option('--read-database <url>', 'a replica, for lists of runs and for charts').env('BELFRY_READ_DATABASE'),
    )
    .addOption(
      new Option('--retention <duration>', 'how long ended runs are kept; stored for all servers (at first: 30d)').env(
        'BELFRY_RETENTION',
      ),
    )
    .addOption(
      new Option(
        '--overdue-after <duration>',
        'how long a task waits for a worker before an alert; stored for all servers (at first: 30s)',
      ).env('BELFRY_OVERDUE_AFTER'),
    )
    .addOption(
      new Option('--host <address>', 'the address to listen on')
        .env('BELFRY_HOST')
        .default(DEFAULTS.host)
        .argParser(parseHost),
    )
    .addOption(
      new Option('--port <number>', 'the port to listen on')
        .env('BELFRY_PORT')
        .default(DEFAULTS.port)
        .argParser(parsePort),
    )
    .addOption(
      new Option('--time-zone <zone>', "the default for tasks, fixed at the first start (default: the host's)").env(
        'BELFRY_TIME_ZONE',
      ),
    )
    .addOption(
      new Option(
        '--trust-proxy <addresses>',
        'proxies whose X-Forwarded-* headers are believed, such as 10.0.0.0/8,::1',
      )
        .env('BELFRY_TRUST_PROXY')
        .argParser(parseProxies),
    )
    .addOption(
      new Option('--xxl-job-token <token>', 'serve XXL-JOB executors that have this access token').env(
        'BELFRY_XXL_JOB_TOKEN',
      ),
    )
    .addOption(
      new Option('--log-level <level>')
        .env('BELFRY_LOG_LEVEL')
        .choices(['debug', 'info', 'warn', 'error', 'silent'])
        .default('info'),
    )
    .addHelpText(
      'after',
      '\nBELFRY_ADMIN_TOKEN supplies an administrator token. Without it, the first start makes a password and tokens, and says where they are.',
    )
    .action(serve);
}

async function serve(options: ServerOptions): Promise<void> {
  const signalled = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  const { startServer } = await import('../server/server.js');
  const server = await startServer({ ...options, adminToken: process.env.BELFRY_ADMIN_TOKEN?.trim() || undefined });
  console.log(
    [
      `Belfry is listening on ${server.url}`,
      `  Console      ${server.url}/`,
      `  API          ${server.url}/api/v1 (described at ${server.url}/openapi.json)`,
      `  Database     ${withoutSecrets(options.database!)}`,
      `  Time zone    ${server.timeZone}`,
      `  Credentials  ${whereCredentialsAre(server)}`,
    ].join('\n'),
  );
  await signalled;
  await server.stop();
}

function whereCredentialsAre({ credentials }: Server): string {
  if (!credentials) return 'BELFRY_ADMIN_TOKEN (also the password of "admin" in the console)';
  return credentials.host === hostname() ? credentials.file : `${credentials.file} on ${credentials.host}`;
}

/** An empty host would mean every interface. */
function parseHost(value: string): string {
  return value.trim() || DEFAULTS.host;
}

function parseProxies(value: string): string {
  const proxies = value.split(/[\s,]+/).filter(Boolean);
  if (proxies.every((proxy) => isIP(proxy.replace(/\/[1-9]\d*$/, '')))) return proxies.join();
  throw new InvalidArgumentError('Give the addresses or ranges of your proxies, such as 127.0.0.1 or 10.0.0.0/8.');
}

function parsePort(value: string): number {
  if (/^\d{1,5}$/.test(value) && Number(value) <= 65_535) return Number(value);
  // Kubernetes sets BELFRY_PORT to such a URL in every pod beside a service named belfry.
  const hint = value.startsWith('tcp://')
    ? ' Kubernetes set this one: pass --port, or set enableServiceLinks to false.'
    : '';
  throw new InvalidArgumentError(`A port is a number from 0 to 65535.${hint}`);
}
