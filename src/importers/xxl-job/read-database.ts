// Reads the groups and jobs of an XXL-JOB database. It has no version table, so the columns say which release made it.
import mysql from 'mysql2/promise';
import { withoutSecrets } from '../../store/url';
import { type Job, splitList } from './job';

export interface Group {
  id: number;
  app: string;
  title: string;
  /** Undefined when its executors register. */
  addresses: string[] | undefined;
  hasToken: boolean;
}

export interface Centre {
  groups: Group[];
  jobs: Job[];
}

type Row = Record<string, string | number | Buffer | null | undefined>;

const TIMEOUT_MS = 60_000;
const DRIVER_OPTIONS = ['ssl', 'allowPublicKeyRetrieval', 'serverPublicKey', 'socketPath'];
const HINTS: Record<string, string> = {
  ER_NO_SUCH_TABLE: ". End the URL with the name of XXL-JOB's database, often /xxl_job",
  PUBLIC_KEY_RETRIEVAL_NOT_ALLOWED: ' So end the URL with ?useSSL=true or ?allowPublicKeyRetrieval=true.',
};

export async function readCentre(from: string): Promise<Centre> {
  const url = sourceUrl(from);
  let connection: mysql.Connection | undefined;
  try {
    connection = await mysql.createConnection({ uri: url.href, charset: 'utf8mb4', dateStrings: true });
    // A lost connection also rejects the query.
    connection.on('error', () => {});
    await connection.query('start transaction with consistent snapshot, read only');
    const groups = (await readTable(connection, 'xxl_job_group')).map(toGroup);
    return { groups, jobs: (await readTable(connection, 'xxl_job_info')).map(toJob) };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const hint = HINTS[code ?? ''] ?? '';
    throw new Error(`Cannot read ${withoutSecrets(url.href)}: ${message || code}${hint}`, { cause: error });
  } finally {
    await connection?.end().catch(() => connection?.destroy());
  }
}

/** Takes the JDBC URL from the centre's own settings too. Of its options, only those for logging in matter here. */
function sourceUrl(from: string): URL {
  const text = from.trim().replace(/^(jdbc:)?(mysql|mariadb):/i, 'mysql:');
  if (!text.startsWith('mysql://') || !URL.canParse(text) || text.includes('#')) {
    throw new Error(
      'The database must be given as mysql://USER:PASSWORD@HOST:3306/xxl_job. In a password, write # as %23, / as %2F, ? as %3F and % as %25.',
    );
  }
  const url = new URL(text);
  const options = new URLSearchParams(url.search);
  url.username ||= encodeURIComponent(options.get('user') ?? '');
  url.password ||= encodeURIComponent(options.get('password') ?? '');
  if (url.pathname.length <= 1) url.pathname = '/xxl_job';
  const wantsTls = options.get('useSSL') === 'true' || /^(REQUIRED|VERIFY)/i.test(options.get('sslMode') ?? '');
  if (wantsTls && !options.has('ssl')) options.set('ssl', '{}');
  url.search = new URLSearchParams([...options].filter(([name]) => DRIVER_OPTIONS.includes(name))).toString();
  return url;
}

async function readTable(connection: mysql.Connection, table: string): Promise<Row[]> {
  const sql = `select * from ${table} order by id`;
  const [rows] = await connection.query<mysql.RowDataPacket[]>({ sql, timeout: TIMEOUT_MS });
  return rows.map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name.toLowerCase(), value])));
}

function toGroup(row: Row): Group {
  return {
    id: Number(row.id),
    app: word(row.app_name),
    title: word(row.title ?? row.name),
    // For executors that register, the list is only a cache.
    addresses: Number(row.address_type) === 1 ? splitList(word(row.address_list)) : undefined,
    hasToken: word(row.access_token) !== '',
  };
}

function toJob(row: Row): Job {
  const onlyCron = !('schedule_type' in row);
  return {
    id: Number(row.id),
    jobGroup: Number(row.job_group),
    jobDesc: word(row.job_desc ?? row.name),
    author: word(row.author),
    alarmEmail: word(row.alarm_email),
    scheduleType: onlyCron ? 'CRON' : word(row.schedule_type),
    scheduleConf: word(onlyCron ? row.job_cron : row.schedule_conf),
    misfireStrategy: word(row.misfire_strategy),
    executorRouteStrategy: word(row.executor_route_strategy),
    executorHandler: word(row.executor_handler),
    executorParam: String(row.executor_param ?? ''),
    executorBlockStrategy: word(row.executor_block_strategy),
    executorTimeout: Number(row.executor_timeout ?? 0),
    executorFailRetryCount: Number(row.executor_fail_retry_count ?? 0),
    glueType: word(row.glue_type),
    glueSource: String(row.glue_source ?? ''),
    childJobId: word(row.child_jobid),
    triggerStatus: Number(row.trigger_status ?? 0),
    triggerNextTime: Number(row.trigger_next_time ?? 0),
  };
}

function word(value: Row[string]): string {
  return String(value ?? '').trim();
}
