import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { text as readText } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import { USER_ROLES, type UserRole, type UserView } from '../protocol/access';
import { DEFAULTS } from '../server/defaults';
import { parseDatabaseUrl, withoutSecrets } from '../store/url';
import { appsOption } from './arguments';
import { collect, connect } from './connect';
import { appList, localTime } from './format';
import { type Column, type JsonFlag, jsonOption, note, print, printTable, show } from './output';

interface PasswordFlags extends JsonFlag {
  passwordStdin?: boolean;
}

const COLUMNS: Column<UserView>[] = [
  ['USER', (user) => user.name],
  ['ROLE', (user) => user.role],
  ['APPS', (user) => appList(user.apps)],
  ['LAST LOGIN', (user) => localTime(user.lastLoginAt)],
];

export function addUserCommand(program: Command): void {
  const user = program.command('user').description("manage the console's users, and reset a lost password");
  user
    .command('list', { isDefault: true })
    .description('list users')
    .addOption(jsonOption())
    .action(async (options: JsonFlag) => {
      const page = await collect(connect().users.list);
      show(options, page, () => printUsers(page.items));
    });

  withPassword(user.command('create').alias('add'))
    .description('add a user, and print a generated password')
    .argument('<name>')
    .addOption(new Option('--role <role>').choices(USER_ROLES).makeOptionMandatory())
    .addOption(appsOption('limit the user to these apps (default: every app)'))
    .action((name: string, options: PasswordFlags & { role: UserRole; apps?: string[] }) =>
      givePassword(options, (password) =>
        connect().users.create({ name, password, role: options.role, apps: options.apps }),
      ),
    );

  user
    .command('update')
    .description("change a user's role or apps")
    .argument('<name>')
    .addOption(new Option('--role <role>').choices(USER_ROLES))
    .addOption(appsOption('limit the user to these apps'))
    .addOption(new Option('--all-apps', 'give the user every app').conflicts('apps'))
    .addOption(jsonOption())
    .action(async (name: string, options: JsonFlag & { role?: UserRole; apps?: string[]; allApps?: boolean }) => {
      const { role, apps, allApps } = options;
      if (!role && !apps && !allApps) throw new Error('Say what to change: --role, --app or --all-apps.');
      const changed = await connect().users.patch(name, { role, apps: allApps ? null : apps });
      show(options, changed, () => printUsers([changed]));
    });

  user
    .command('delete')
    .alias('remove')
    .description('remove a user')
    .argument('<name>')
    .addOption(jsonOption())
    .action(async (name: string, options: JsonFlag) => {
      await connect().users.delete(name);
      show(options, { name }, () =>
        print(`Removed ${name}. Tokens that this user made still work: see "belfry token list".`),
      );
    });

  withPassword(user.command('reset-password'))
    .description('give a user a new password, and end their sessions')
    .argument('[name]', 'the user', 'admin')
    .addOption(
      new Option(
        '--database <url>',
        `go to the database itself, with no server or token, such as ${DEFAULTS.database}`,
      ).env('BELFRY_DATABASE'),
    )
    .action((name: string, options: PasswordFlags & { database?: string }) =>
      givePassword(options, (password) =>
        options.database === undefined
          ? connect().users.patch(name, { password })
          : resetInDatabase(options.database, name, password),
      ),
    );
}

function printUsers(users: UserView[]): void {
  printTable(users, COLUMNS, 'There are no users. Add one with: belfry user create NAME --role admin');
}

/** There is no flag that takes the password itself, since other programs can read arguments. */
function withPassword(command: Command): Command {
  return command.option('--password-stdin', 'read the password from standard input').addOption(jsonOption());
}

async function givePassword(
  flags: PasswordFlags,
  store: (password: string) => Promise<{ name: string }>,
): Promise<void> {
  const { newSecret } = await import('../access/secrets.js');
  const generated = flags.passwordStdin ? undefined : newSecret();
  const user = await store(generated ?? (await readText(process.stdin)).replace(/[\r\n]+$/, ''));
  show(flags, { ...user, password: generated }, () => {
    note(`The password of ${user.name} is set.${generated ? ' It cannot be shown again.' : ''}`);
    if (generated) print(generated);
  });
}

async function resetInDatabase(url: string, typed: string, password: string): Promise<{ name: string }> {
  const { checkPassword } = await import('../access/passwords.js');
  const { resetPassword, userName } = await import('../access/users.js');
  const { openDatabase } = await import('../store/database.js');
  const { readSetting } = await import('../store/settings.js');
  checkPassword(password);
  const name = userName(typed);
  const target = parseDatabaseUrl(url);
  const wrongPlace = new Error(
    `No Belfry has run on ${withoutSecrets(target.url)}. Give the URL that the server prints at its start.`,
  );
  if (target.kind === 'sqlite' && !existsSync(target.path)) throw wrongPlace;

  const database = await openDatabase(url);
  try {
    if ((await readSetting(database.changes, 'timeZone')) === undefined) throw wrongPlace;
    const by = { kind: 'host', name: hostname(), role: 'admin', apps: null } as const;
    if (await resetPassword(database.changes, by, name, password)) return { name };
    throw new Error(`There is no user "${name}". Leave the name out to get in as "admin".`);
  } finally {
    await database.close();
  }
}
