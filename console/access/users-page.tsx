import { PasswordInput, TextInput } from '@mantine/core';
import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { PASSWORD_LENGTH, USER_ROLES, type UserPatch, type UserRole, type UserView } from '../../src/protocol/access';
import { useList } from '../lib/queries';
import { path, send } from '../lib/request';
import { DeleteButton, IN_ROW, RowButtons } from '../ui/buttons';
import { type Column, ListTable } from '../ui/data-table';
import { DialogButton, type Form, FormDialog } from '../ui/dialog';
import { Empty } from '../ui/empty';
import { Page } from '../ui/page';
import { Panel } from '../ui/panel';
import { RelativeTime } from '../ui/time';
import { common } from '../ui/words';
import { GRANT_COLUMNS, GrantInputs } from './grant';
import { t } from './words';

const COLUMNS: Column<UserView>[] = [
  { title: common.name, cell: ({ name }) => <span className="wrap">{name}</span> },
  ...GRANT_COLUMNS,
  {
    title: t.lastLogin,
    from: 'sm',
    cell: ({ lastLoginAt }) => (lastLoginAt ? <RelativeTime at={lastLoginAt} /> : common.never),
  },
  { title: t.created, from: 'md', cell: ({ createdAt }) => <RelativeTime at={createdAt} /> },
  {
    cell: (user) => (
      <RowButtons>
        <DialogButton {...IN_ROW} label={common.edit}>
          <UserDialog user={user} />
        </DialogButton>
        <DeleteButton
          {...IN_ROW}
          name={user.name}
          consequence={t.deleteUser}
          action={() => send('DELETE', path`/users/${user.name}`)}
        />
      </RowButtons>
    ),
  },
];

export function UsersPage(): ReactNode {
  return (
    <Page
      title={t.users}
      actions={
        <DialogButton label={t.newUser} variant="filled" leftSection={<Plus />}>
          <UserDialog />
        </DialogButton>
      }
    >
      <Panel flush>
        <ListTable
          list={useList<UserView>('/users')}
          columns={COLUMNS}
          rowKey={({ name }) => name}
          empty={<Empty title={t.noUsers} hint={t.noUsersHint} />}
        />
      </Panel>
    </Page>
  );
}

function UserDialog({ user }: { user?: UserView }): ReactNode {
  function save(form: Form): Promise<unknown> {
    const input: UserPatch = {
      role: form.text('role') as UserRole,
      apps: form.list('apps'),
      password: form.text('password') || undefined,
    };
    return user
      ? send('PATCH', path`/users/${user.name}`, input)
      : send('POST', '/users', { name: form.text('name').trim(), ...input });
  }
  return (
    <FormDialog title={user?.name ?? t.newUser} onSubmit={save}>
      {!user && <TextInput name="name" label={common.name} required autoComplete="off" data-autofocus />}
      <PasswordInput
        name="password"
        label={t.password}
        description={user ? t.keepPassword : t.passwordHint(PASSWORD_LENGTH.min)}
        required={!user}
        autoComplete="new-password"
      />
      <GrantInputs roles={USER_ROLES} grant={user ?? { role: 'viewer', apps: null }} />
    </FormDialog>
  );
}
