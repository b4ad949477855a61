import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { AppSummary } from '../../src/protocol/overview';
import { formatCount } from '../lib/format';
import { withQuery } from '../lib/request';
import { type Column, DataTable } from '../ui/data-table';
import { Panel } from '../ui/panel';
import { TextLink } from '../ui/text';
import { common } from '../ui/words';
import { t } from './words';

const COLUMNS: Column<AppSummary>[] = [
  { title: common.app, cell: ({ app }) => <TextLink to={withQuery('/tasks', { app })}>{app}</TextLink> },
  { title: t.tasks, numeric: true, cell: ({ tasks }) => formatCount(tasks) },
  { title: t.paused, numeric: true, cell: ({ paused }) => formatCount(paused) },
  {
    title: t.workers,
    numeric: true,
    cell: ({ workers }) => <Text c={workers === 0 ? 'var(--bad)' : undefined}>{workers}</Text>,
  },
];

export function AppsTable({ apps }: { apps: AppSummary[] }): ReactNode {
  return (
    <Panel title={common.apps} flush>
      <DataTable rows={apps} columns={COLUMNS} rowKey={({ app }) => app} />
    </Panel>
  );
}
