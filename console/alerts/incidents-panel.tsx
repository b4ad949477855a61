import { Badge, Box } from '@mantine/core';
import type { ReactNode } from 'react';
import type { IncidentView } from '../../src/protocol/alerts';
import { formatCount } from '../lib/format';
import { useList } from '../lib/queries';
import { path, send } from '../lib/request';
import { useMay } from '../lib/session';
import { useFilters } from '../lib/use-filters';
import { t as tasks } from '../tasks/words';
import { ActionButton, IN_ROW } from '../ui/buttons';
import { type Column, ListTable } from '../ui/data-table';
import { Empty } from '../ui/empty';
import { AppFilter, ChoiceFilter } from '../ui/filters';
import { Panel } from '../ui/panel';
import { Excerpt, Note, TaskLink, TextLink } from '../ui/text';
import { RelativeTime } from '../ui/time';
import { common } from '../ui/words';
import { t } from './words';

const COLUMNS: Column<IncidentView>[] = [
  {
    title: t.kind,
    width: 1,
    cell: ({ kind, closedAt }) => <Badge color={closedAt ? 'gray' : 'red'}>{t.kinds[kind]}</Badge>,
  },
  {
    title: t.subject,
    cell: ({ kind, subject, app, detail }) => (
      <>
        {kind === 'calendarEnding' ? <TextLink to="/calendars">{subject}</TextLink> : <TaskLink taskId={subject} />}
        <Note>{app}</Note>
        <Box hiddenFrom="md">
          <Excerpt text={detail} />
        </Box>
      </>
    ),
  },
  { title: t.details, from: 'md', width: '35%', cell: ({ detail }) => <Excerpt text={detail} /> },
  { title: t.count, from: 'lg', numeric: true, cell: ({ count }) => formatCount(count) },
  { title: t.opened, from: 'sm', cell: ({ openedAt }) => <RelativeTime at={openedAt} /> },
  { title: t.states.closed, from: 'sm', cell: ({ closedAt }) => <RelativeTime at={closedAt} /> },
  { from: 'sm', cell: ({ runId }) => runId && <TextLink to={path`/runs/${runId}`}>{tasks.openRun}</TextLink> },
];

const DISMISS: Column<IncidentView> = {
  from: 'sm',
  cell: ({ id, closedAt }) =>
    !closedAt && (
      <ActionButton {...IN_ROW} action={() => send('POST', path`/incidents/${id}/close`).then(() => t.dismissed)}>
        {common.close}
      </ActionButton>
    ),
};

export function IncidentsPanel(): ReactNode {
  const [filters, setFilters] = useFilters('state', 'app');
  const list = useList<IncidentView>('/incidents', filters);
  const aside = (
    <>
      <ChoiceFilter
        label={common.status}
        any={t.anyState}
        labels={t.states}
        value={filters.state}
        onChange={(state) => setFilters({ state })}
      />
      <AppFilter value={filters.app} onChange={(app) => setFilters({ app })} />
    </>
  );
  return (
    <Panel title={t.incidents} aside={aside} flush>
      <ListTable
        list={list}
        columns={[...COLUMNS, useMay('operator') && DISMISS]}
        rowKey={({ id }) => id}
        empty={<Empty title={t.noIncidents} hint={t.noIncidentsHint} />}
      />
    </Panel>
  );
}
