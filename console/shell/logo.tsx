import { Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import icon from './icon.svg';

export function Logo(): ReactNode {
  return (
    <Group gap={8} wrap="nowrap">
      <img src={icon} alt="" width={26} height={26} />
      <Text size="lg" fw={650}>
        Belfry
      </Text>
    </Group>
  );
}
