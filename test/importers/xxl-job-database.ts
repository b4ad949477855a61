// A stand-in for an XXL-JOB centre's database: the two tables that an import reads, in each layout they have had.
import mysql from 'mysql2/promise';
import { createDatabase, serverDatabases } from '../support/databases';

export const LAYOUTS = ['2.1.2', '2.2', '2.3 to 3.4', '3.5'] as const;
export const mysqlKind = serverDatabases.find((kind) => kind !== 'postgres');

type Row = Record<string, string | number | null>;

const GROUP = { id: 1, app_name: 'shop', title: 'Shop', address_type: 0, address_list: null };
const JOB = {
  id: 1,
  job_group: 1,
  job_desc: 'A job',
  author: 'ops',
  alarm_email: null,
  schedule_type: 'CRON',
  schedule_conf: '0 0 2 * * ?',
  misfire_strategy: 'DO_NOTHING',
  executor_route_strategy: 'FIRST',
  executor_handler: 'demo',
  executor_param: null,
  executor_block_strategy: 'SERIAL_EXECUTION',
  executor_timeout: 0,
  executor_fail_retry_count: 0,
  child_jobid: null,
  glue_type: 'BEAN',
  glue_source: null,
  trigger_status: 1,
  trigger_next_time: 0,
};

function inLayout(layout: (typeof LAYOUTS)[number], row: Row): Row {
  const renamed = {
    '2.1.2': { schedule_conf: 'job_cron', schedule_type: '', misfire_strategy: '' },
    '2.2': { schedule_conf: 'job_cron', schedule_type: '', misfire_strategy: '' },
    '2.3 to 3.4': {},
    '3.5': { title: 'name', job_desc: 'name' },
  }[layout];
  const extra = 'app_name' in row && { '2.1.2': { order: 1 }, '3.5': { access_token: 'a-secret-token' } }[layout];
  const entries = Object.entries({ ...extra, ...row }).map(([name, value]) => [renamed[name] ?? name, value]);
  return Object.fromEntries(entries.filter(([name]) => name));
}

/** Rows name only the columns that differ from a started, daily BEAN job of the app `shop`. Returns the URL. */
export async function createCentre(jobs: Row[], groups: Row[] = [{}], layout: (typeof LAYOUTS)[number] = '2.3 to 3.4') {
  const url = await createDatabase(mysqlKind!);
  const connection = await mysql.createConnection({ uri: url, charset: 'utf8mb4' });
  for (const [table, usual, rows] of [
    ['xxl_job_group', GROUP, groups],
    ['xxl_job_info', JOB, jobs],
  ] as const) {
    const columns = Object.entries(inLayout(layout, usual));
    const types = columns.map(([name, value]) => `\`${name}\` ${typeof value === 'number' ? 'bigint' : 'mediumtext'}`);
    await connection.query(`create table ${table} (${types.join()}) character set utf8mb4`);
    const values = rows.map((row) => Object.values(inLayout(layout, { ...usual, ...row })));
    if (values.length > 0) await connection.query(`insert into ${table} values ?`, [values]);
  }
  await connection.end();
  return url;
}
