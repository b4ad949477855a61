import { Button, Checkbox, Group, Pill } from '@mantine/core';
import { Plus } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'react-router';
import type { TaskView } from '../../src/protocol/api';
import { useList } from '../lib/queries';
import { useMay } from '../lib/session';
import { anySet, useFilters } from '../lib/use-filters';
import { Welcome } from '../overview/welcome';
import { type Column, ListTable } from '../ui/data-table';
import { NoMatch } from '../ui/empty';
import { AppFilter, ChoiceFilter, FilterBar, TextFilter } from '../ui/filters';
import { Page } from '../ui/page';
import { Panel } from '../ui/panel';
import { Note, TaskLink } from '../ui/text';
import { RelativeTime } from '../ui/time';
import { common } from '../ui/words';
import { BulkActions } from './bulk-actions';
import { OutcomeStrip } from './outcome-strip';
import { ScheduleText } from './schedule-text';
import { TaskBadges } from './task-badges';
import { t } from './words';

const RECENT_RUNS = 16;

const COLUMNS: Column<TaskView>[] = [
  {
    title: common.task,
    cell: (task) => (
      <>
        <Group gap="0 6px">
          <TaskLink taskId={task.taskId} name={task.name} />
          <TaskBadges task={task} />
        </Group>
        {task.name !== task.taskId && <Note>{task.taskId}</Note>}
      </>
    ),
  },
  { title: common.app, from: 'lg', cell: ({ app }) => app },
  { title: t.schedule, from: 'sm', width: '30%', cell: (task) => <ScheduleText task={task} /> },
  { title: t.recent, from: 'md', width: 1, cell: ({ recent = [] }) => <OutcomeStrip runs={recent} /> },
  { title: t.nextRun, numeric: true, width: 90, cell: ({ nextRunAt }) => <RelativeTime at={nextRunAt} /> },
];

export function TasksPage(): ReactNode {
  const [filters, setFilters] = useFilters('q', 'app', 'state', 'attention', 'tag');
  const list = useList<TaskView>('/tasks', { ...filters, recent: RECENT_RUNS, explain: true });
  const mayOperate = useMay('operator');
  const { selected, column, clear } = useSelection(list.data ?? []);
  const create = (
    <Button component={Link} to="/new-task" leftSection={<Plus />}>
      {t.newTask}
    </Button>
  );

  return (
    <Page title={t.title} actions={mayOperate && create}>
      <FilterBar>
        <TextFilter label={t.search} value={filters.q} onChange={(q) => setFilters({ q })} />
        <AppFilter value={filters.app} onChange={(app) => setFilters({ app })} />
        <ChoiceFilter
          label={t.state}
          any={t.anyState}
          labels={t.states}
          value={filters.state}
          onChange={(state) => setFilters({ state })}
        />
        <ChoiceFilter
          label={t.health}
          any={t.anyHealth}
          labels={t.attentions}
          value={filters.attention}
          onChange={(attention) => setFilters({ attention })}
        />
        {filters.tag && (
          <Pill size="md" withRemoveButton onRemove={() => setFilters({ tag: '' })}>
            {t.tag}: {filters.tag}
          </Pill>
        )}
      </FilterBar>
      <Panel flush>
        <ListTable
          list={list}
          columns={[mayOperate && column, ...COLUMNS]}
          rowKey={({ taskId }) => taskId}
          empty={anySet(filters) ? <NoMatch /> : <Welcome />}
        />
      </Panel>
      {selected.length > 0 && <BulkActions taskIds={selected} app={filters.app} onDone={clear} />}
    </Page>
  );
}

/** Only tasks that are on show count as selected, so that a filter never hides what an action will touch. */
function useSelection(tasks: TaskView[]): { selected: string[]; column: Column<TaskView>; clear: () => void } {
  const [ticked, setTicked] = useState(new Set<string>());
  const shown = tasks.map(({ taskId }) => taskId);
  const selected = shown.filter((taskId) => ticked.has(taskId));
  const all = selected.length === shown.length;
  const column: Column<TaskView> = {
    width: 1,
    title: (
      <Checkbox
        size="xs"
        aria-label={t.selectAll}
        checked={all}
        indeterminate={!all && selected.length > 0}
        onChange={() => setTicked(new Set(all ? [] : shown))}
      />
    ),
    cell: ({ taskId, name }) => (
      <Checkbox
        size="xs"
        mr={-16}
        aria-label={t.select(name)}
        checked={ticked.has(taskId)}
        onChange={({ target }) =>
          setTicked(new Set(target.checked ? [...selected, taskId] : selected.filter((id) => id !== taskId)))
        }
      />
    ),
  };
  return { selected, column, clear: () => setTicked(new Set()) };
}
