import { SimpleGrid, Text, UnstyledButton } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { ATTENTIONS, type Overview } from '../../src/protocol/overview';
import { formatCount } from '../lib/format';
import { withQuery } from '../lib/request';
import { t as tasks } from '../tasks/words';
import { t } from './words';

export function Counters({ overview, app }: { overview: Overview; app: string }): ReactNode {
  const counters = [
    ...ATTENTIONS.map((attention) => ({
      label: tasks.attentions[attention],
      count: overview[attention].count,
      to: withQuery('/tasks', { app, attention }),
    })),
    { label: t.noWorkers, count: overview.noWorkers.length, to: withQuery('/workers', { app }) },
    { label: t.incidents, count: overview.incidents.count, to: withQuery('/alerts', { app, state: 'open' }) },
  ];
  return (
    <SimpleGrid cols={{ base: 3, sm: 5 }} spacing={{ base: 'xs', sm: 'md' }}>
      {counters.map(({ label, count, to }) => (
        <UnstyledButton key={label} component={Link} to={to} className="panel" px={{ base: 'xs', sm: 'md' }} py="xs">
          <Text fz={24} fw={600} lh={1.3} c={count > 0 ? 'var(--bad)' : 'dimmed'}>
            {formatCount(count)}
          </Text>
          <Text size="xs" c="dimmed">
            {label}
          </Text>
        </UnstyledButton>
      ))}
    </SimpleGrid>
  );
}
