import { Box, Group, Title } from '@mantine/core';
import type { ReactNode } from 'react';

interface Props {
  title?: string;
  aside?: ReactNode;
  /** For a table, which runs to the edges. */
  flush?: boolean;
  children: ReactNode;
}

export function Panel({ title, aside, flush, children }: Props): ReactNode {
  return (
    <section className="panel" aria-label={title}>
      {title && (
        <Group justify="space-between" gap="xs" px="md" pt="sm" pb={flush ? 4 : 0}>
          <Title order={2}>{title}</Title>
          {aside && <Group gap="xs">{aside}</Group>}
        </Group>
      )}
      <Box p={flush ? 0 : 'md'}>{children}</Box>
    </section>
  );
}
