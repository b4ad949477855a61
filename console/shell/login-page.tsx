import { Button, Group, PasswordInput, Stack, TextInput } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { SessionView } from '../../src/protocol/access';
import { send } from '../lib/request';
import { changeSession } from '../lib/session';
import { Failure } from '../ui/dialog';
import { Panel } from '../ui/panel';
import { Note } from '../ui/text';
import { Logo } from './logo';
import { PreferencesMenu } from './preferences-menu';
import { t } from './words';

export function LoginPage(): ReactNode {
  useDocumentTitle(`${t.logIn} · Belfry`);
  const login = useMutation({
    mutationFn: (form: FormData) => send<SessionView>('POST', '/session', Object.fromEntries(form)),
    onSuccess: changeSession,
  });
  return (
    <Stack component="main" maw={400} mx="auto" px="md" pt="16vh">
      <Group justify="space-between">
        <Logo />
        <PreferencesMenu />
      </Group>
      <Panel>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            login.mutate(new FormData(event.currentTarget));
          }}
        >
          <Stack>
            <TextInput
              name="name"
              label={t.userName}
              autoComplete="username"
              autoCapitalize="none"
              autoFocus
              required
              withAsterisk={false}
            />
            <PasswordInput
              name="password"
              label={t.password}
              autoComplete="current-password"
              required
              withAsterisk={false}
            />
            <Failure error={login.error} />
            <Button type="submit" loading={login.isPending}>
              {t.logIn}
            </Button>
          </Stack>
        </form>
      </Panel>
      <Note>{t.firstLogin}</Note>
    </Stack>
  );
}
