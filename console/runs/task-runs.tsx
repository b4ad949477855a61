import { Group } from '@mantine/core';
import type { ReactNode } from 'react';
import type { RunView } from '../../src/protocol/api';
import { useList } from '../lib/queries';
import { useFilters } from '../lib/use-filters';
import { ListTable } from '../ui/data-table';
import { Empty, NoMatch } from '../ui/empty';
import { ChoiceFilter } from '../ui/filters';
import { common } from '../ui/words';
import { runColumns } from './columns';
import { t } from './words';

const { status, scheduled, details, worker, duration } = runColumns;

export function TaskRuns({ taskId }: { taskId: string }): ReactNode {
  const [filters, setFilters] = useFilters('status');
  const list = useList<RunView>('/runs', { taskId, ...filters, limit: 20 });
  return (
    <>
      <Group px="md" pt="sm">
        <ChoiceFilter
          label={common.status}
          any={t.anyStatus}
          labels={common.statuses}
          value={filters.status}
          onChange={(value) => setFilters({ status: value })}
        />
      </Group>
      <ListTable
        list={list}
        columns={[status, scheduled, details, worker, duration]}
        rowKey={({ id }) => id}
        empty={filters.status ? <NoMatch /> : <Empty title={t.none} hint={t.noneHint} />}
      />
    </>
  );
}
