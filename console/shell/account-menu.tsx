import { ActionIcon, Menu, PasswordInput } from '@mantine/core';
import { CircleUser } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { PASSWORD_LENGTH, type PasswordChange } from '../../src/protocol/access';
import { tell, tellFailure } from '../lib/queries';
import { send } from '../lib/request';
import { changeSession, useSession } from '../lib/session';
import { DialogSlot, type Form, FormDialog } from '../ui/dialog';
import { common } from '../ui/words';
import { t } from './words';

export function AccountMenu(): ReactNode {
  const { name, role, kind } = useSession();
  const [changing, setChanging] = useState(false);
  return (
    <>
      <Menu position="bottom-end" width={210}>
        <Menu.Target>
          <ActionIcon variant="subtle" color="gray" size="lg" aria-label={t.account}>
            <CircleUser />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Label className="wrap">
            {name} · {common.roles[role]}
          </Menu.Label>
          {kind === 'user' && <Menu.Item onClick={() => setChanging(true)}>{t.changePassword}</Menu.Item>}
          <Menu.Item onClick={() => void send('DELETE', '/session').then(() => changeSession(null), tellFailure)}>
            {t.logOut}
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
      <DialogSlot opened={changing} onClose={() => setChanging(false)}>
        <FormDialog title={t.changePassword} onSubmit={changePassword}>
          <PasswordInput
            name="current"
            label={t.currentPassword}
            autoComplete="current-password"
            required
            data-autofocus
          />
          <PasswordInput
            name="new"
            label={t.newPassword}
            description={t.passwordHint(PASSWORD_LENGTH.min)}
            autoComplete="new-password"
            required
          />
        </FormDialog>
      </DialogSlot>
    </>
  );
}

async function changePassword(form: Form): Promise<void> {
  const change: PasswordChange = { currentPassword: form.text('current'), newPassword: form.text('new') };
  await send('POST', '/session/password', change);
  tell(common.saved);
}
