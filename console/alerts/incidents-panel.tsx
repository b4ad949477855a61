import { Badge, Box } from '@mantine/core';
import type { ReactNode } from 'react';
import type { IncidentView } from '../../src/protocol/alerts';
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
    cell: (incident) => (
      <>
        {incident.kind === 'calendarEnding' ? (
          <TextLink to="/calendars">{incident.subject}</TextLink>
        ) : (
          <TaskLink taskId={incident.subject} />
        )}
        <Note>{incident.app}</Note>
        <Box hiddenFrom="md">
          <Details incident={incident} />
        </Box>
      </>
    ),
  },
  { title: t.details, from: 'md', width: '40%', cell: (incident) => <Details incident={incident} /> },
  {
    title: t.opened,
    from: 'sm',
    cell: ({ openedAt, closedAt }) => (
      <>
        <RelativeTime at={openedAt} />
        {closedAt && (
          <Note>
            {t.states.closed} <RelativeTime at={closedAt} />
          </Note>
        )}
      </>
    ),
  },
];

function Details({ incident: { detail, count, runId } }: { incident: IncidentView }): ReactNode {
  return (
    <>
      <Excerpt text={detail} />
      <Note>
        {count > 1 && `${t.times(count)} `}
        {runId && <TextLink to={path`/runs/${runId}`}>{tasks.openRun}</TextLink>}
      </Note>
    </>
  );
}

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
