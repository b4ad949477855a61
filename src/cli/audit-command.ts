import type { Command } from 'commander';
import type { AuditQuery, AuditView } from '../protocol/access';
import { limitOption } from './arguments';
import { collect, connect } from './connect';
import { localTime, noteIfMore, shortened } from './format';
import { type Column, type JsonFlag, jsonOption, printTable, show } from './output';

const COLUMNS: Column<AuditView>[] = [
  ['AT', (entry) => localTime(entry.at)],
  ['WHO', ({ actor }) => `${actor.name} (${actor.kind})`],
  ['ACTION', (entry) => entry.action],
  ['TARGET', (entry) => entry.target],
  ['CHANGE', (entry) => shortened(change(entry))],
];

export function addAuditCommand(program: Command): void {
  program
    .command('audit')
    .description('list who changed what, latest first')
    .option('--app <app>', "only this app's changes")
    .option('--actor <name>', "only this user's or token's changes")
    .option('--action <action>', 'only this kind of change, such as task.pause')
    .option('--target <id>', 'only changes to this task, run, worker, user or token')
    .option('--from <instant>', 'made at or after this')
    .option('--to <instant>', 'made before this')
    .addOption(limitOption(50))
    .addOption(jsonOption())
    .action(async ({ json, limit, ...filter }: AuditQuery & JsonFlag) => {
      const { audit } = connect();
      const page = await collect((query) => audit.list({ ...query, ...filter }), limit);
      show({ json }, page, () => printTable(page.items, COLUMNS, 'No change matches.'));
      noteIfMore(page);
    });
}

function change({ before, after }: AuditView): string {
  const sides = [before, after].filter((side) => side !== null);
  return Object.keys(sides[0] ?? {})
    .map((name) => `${name}: ${sides.map((side) => JSON.stringify(side[name])).join(' -> ')}`)
    .join(', ');
}
