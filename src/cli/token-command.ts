import { type Command, Option } from 'commander';
import { type NewToken, type Role, ROLES, type TokenView } from '../protocol/access';
import { appsOption } from './arguments';
import { collect, connect } from './connect';
import { appList, localTime } from './format';
import { type Column, type JsonFlag, jsonOption, note, print, printTable, show } from './output';

const COLUMNS: Column<TokenView>[] = [
  ['ID', (token) => token.id],
  ['NAME', (token) => token.name],
  ['ROLE', (token) => token.role],
  ['APPS', (token) => appList(token.apps)],
  ['CREATED', (token) => localTime(token.createdAt)],
  ['BY', (token) => token.createdBy],
  ['LAST USED', (token) => localTime(token.lastUsedAt)],
];

export function addTokenCommand(program: Command): void {
  const token = program.command('token').description('list, create, rotate and revoke tokens');
  token
    .command('list', { isDefault: true })
    .description('list tokens')
    .addOption(jsonOption())
    .action(async (options: JsonFlag) => {
      const page = await collect(connect().tokens.list);
      const empty = 'There are no tokens. Make one with: belfry token create NAME --role worker --app APP';
      show(options, page, () => printTable(page.items, COLUMNS, empty));
    });

  token
    .command('create')
    .description('make a token and print it, this once')
    .argument('<name>', 'what it is for')
    .addOption(new Option('--role <role>').choices(ROLES).makeOptionMandatory())
    .addOption(appsOption('limit it to these apps (default: every app)'))
    .addOption(jsonOption())
    .action(async (name: string, { role, apps, json }: JsonFlag & { role: Role; apps?: string[] }) => {
      showNew({ json }, await connect().tokens.create({ name, role, apps }));
    });

  token
    .command('rotate')
    .description('make a second token like this one; both work until you revoke the old')
    .argument('<id>')
    .addOption(jsonOption())
    .action(async (id: string, options: JsonFlag) => {
      const { tokens } = connect();
      const old = (await collect(tokens.list)).items.find((one) => one.id === id);
      if (!old) throw new Error('There is no token with that id. See them with: belfry token list');
      showNew(options, await tokens.create({ name: old.name, role: old.role, apps: old.apps }));
      note(`Once everything uses it, run: belfry token revoke ${id}`);
    });

  token
    .command('revoke')
    .description('revoke a token, and disconnect its workers')
    .argument('<id>', 'from "belfry token list"')
    .addOption(jsonOption())
    .action(async (id: string, options: JsonFlag) => {
      await connect().tokens.revoke(id);
      show(options, { id }, () => print(`Revoked ${id}.`));
    });
}

/** The token alone goes to stdout, for `$(…)`. */
function showNew(options: JsonFlag, made: NewToken): void {
  show(options, made, () => {
    note(`Made the token ${made.id} (${made.role}; apps: ${appList(made.apps)}). It cannot be shown again.`);
    print(made.token);
  });
}
