import type { ReactNode } from 'react';
import type { Page, RunView } from '../../src/protocol/api';
import { useGet } from '../lib/queries';
import { path } from '../lib/request';
import { type Column, DataTable } from '../ui/data-table';
import { Loaded } from '../ui/loaded';
import { Panel } from '../ui/panel';
import { TextLink } from '../ui/text';
import { runColumns } from './columns';
import { t } from './words';

const { status, why, worker, duration } = runColumns;

/** The runs that share this one's slot. */
export function ShardsPanel({ run }: { run: RunView }): ReactNode {
  const to = new Date(Date.parse(run.scheduledAt) + 1).toISOString();
  const query = useGet<Page<RunView>>('/runs', { taskId: run.taskId, from: run.scheduledAt, to, limit: 1000 });
  const shard: Column<RunView> = {
    title: t.shard,
    cell: ({ id, shard: { index, total } }) =>
      id === run.id ? (
        <b>{t.shardOf(index, total)}</b>
      ) : (
        <TextLink to={path`/runs/${id}`}>{t.shardOf(index, total)}</TextLink>
      ),
  };
  return (
    <Panel title={t.shards} flush>
      <Loaded query={query}>
        {({ items }) => (
          <DataTable
            rows={items.filter(({ cause }) => cause === run.cause).toSorted((a, b) => a.shard.index - b.shard.index)}
            rowKey={({ id }) => id}
            columns={[status, shard, why, worker, duration]}
          />
        )}
      </Loaded>
    </Panel>
  );
}
