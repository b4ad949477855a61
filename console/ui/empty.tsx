import { Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { common } from './words';

/** `hint` says what to do next. */
export function Empty({ title, hint, children }: { title: string; hint: string; children?: ReactNode }): ReactNode {
  return (
    <Stack align="center" gap={6} py={36} px="md">
      <Text fw={600}>{title}</Text>
      <Text c="dimmed" ta="center" maw={520}>
        {hint}
      </Text>
      {children}
    </Stack>
  );
}

export function NoMatch(): ReactNode {
  return <Empty title={common.noMatch} hint={common.noMatchHint} />;
}
