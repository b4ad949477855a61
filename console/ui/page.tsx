import { Group, Stack, Text, Title } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import type { ReactNode } from 'react';

interface Props {
  title: string;
  badges?: ReactNode;
  subtitle?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, badges, subtitle, actions, children }: Props): ReactNode {
  useDocumentTitle(`${title} · Belfry`);
  return (
    <Stack maw={1500} mx="auto">
      <Group justify="space-between" align="start" gap="sm" mih={36}>
        <div className="wrap">
          <Group gap="xs">
            <Title order={1} className="wrap">
              {title}
            </Title>
            {badges}
          </Group>
          {subtitle && (
            <Text c="dimmed" component="div">
              {subtitle}
            </Text>
          )}
        </div>
        {actions && <Group gap="xs">{actions}</Group>}
      </Group>
      {children}
    </Stack>
  );
}
