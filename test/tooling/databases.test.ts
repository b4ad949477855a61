import { describe, expect, it, onTestFinished } from 'vitest';
import { wantedDatabases } from '../support/database-kinds';
import { createDatabase, databases, query, serverDatabases, startDatabaseServer } from '../support/databases';

it('narrows the databases, and refuses a name it does not know', () => {
  expect(wantedDatabases('postgres, sqlite')).toEqual(['sqlite', 'postgres']);
  expect(wantedDatabases('none')).toEqual([]);
  expect(() => wantedDatabases('pg')).toThrow('"pg"');
});

describe.each(databases)('createDatabase on %s', (kind) => {
  it('gives each caller an empty database', async () => {
    const [first, second] = await Promise.all([createDatabase(kind), createDatabase(kind)]);
    await query(first, 'create table notes (id integer)');
    await query(first, 'insert into notes values (7)');
    expect(await query(first, 'select id from notes')).toEqual([{ id: 7 }]);
    await expect(query(second, 'select id from notes')).rejects.toThrow('notes');
  });
});

describe.each(serverDatabases)('a %s server', (kind) => {
  it('keeps commits through a freeze, a kill and a stop', async () => {
    const server = await startDatabaseServer(kind, { timeZone: 'Asia/Kathmandu' });
    onTestFinished(() => server.remove());
    const url = await server.createDatabase();
    const epoch = kind === 'postgres' ? 'to_timestamp(1e9)::text' : 'cast(from_unixtime(1000000000) as char)';
    expect((await query(url, `select ${epoch} as local`))[0]!.local).toContain('07:31:40');
    await query(url, 'create table notes (id integer)');

    server.freeze();
    const insert = query(url, 'insert into notes values (7)');
    expect(await Promise.race([insert, new Promise((resolve) => setTimeout(resolve, 200, 'silent'))])).toBe('silent');
    server.thaw();
    await insert;

    for (const end of ['kill', 'stop'] as const) {
      await server[end]();
      expect(server.pids()).toEqual([]);
      await expect(query(url, 'select 1')).rejects.toThrow('ECONNREFUSED');
      await server.start();
      expect(await query(url, 'select id from notes')).toEqual([{ id: 7 }]);
    }
  });
});
