import { Group } from '@mantine/core';
import type { ReactNode } from 'react';
import type { RunView } from '../../src/protocol/api';
import { useList } from '../lib/queries';
import { anySet, useFilters } from '../lib/use-filters';
import { ListTable } from '../ui/data-table';
import { Empty, NoMatch } from '../ui/empty';
import { AppFilter, ChoiceFilter, FilterBar, TextFilter, TimeFilter } from '../ui/filters';
import { Page } from '../ui/page';
import { Panel } from '../ui/panel';
import { common } from '../ui/words';
import { runColumns } from './columns';
import { t } from './words';

const { status, scheduled, task, details, duration } = runColumns;

export function RunsPage(): ReactNode {
  const [filters, setFilters] = useFilters('taskId', 'app', 'status', 'from', 'to');
  const list = useList<RunView>('/runs', filters);
  return (
    <Page title={t.title}>
      <FilterBar>
        <ChoiceFilter
          label={common.status}
          any={t.anyStatus}
          labels={common.statuses}
          value={filters.status}
          onChange={(value) => setFilters({ status: value })}
        />
        <AppFilter value={filters.app} onChange={(app) => setFilters({ app })} />
        <TextFilter label={t.taskId} value={filters.taskId} onChange={(taskId) => setFilters({ taskId })} />
        <Group gap="xs" className="filters">
          <TimeFilter label={common.from} value={filters.from} onChange={(from) => setFilters({ from })} />
          <TimeFilter label={common.to} value={filters.to} onChange={(to) => setFilters({ to })} />
        </Group>
      </FilterBar>
      <Panel flush>
        <ListTable
          list={list}
          columns={[status, scheduled, task, details, duration]}
          rowKey={({ id }) => id}
          empty={anySet(filters) ? <NoMatch /> : <Empty title={t.none} hint={t.noneHint} />}
        />
      </Panel>
    </Page>
  );
}
