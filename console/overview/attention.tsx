import { Box, Group } from '@mantine/core';
import type { ReactNode } from 'react';
import { type Attention as Kind, ATTENTIONS, type Overview, type TroubledTask } from '../../src/protocol/overview';
import { path, withQuery } from '../lib/request';
import { AttentionBadge } from '../tasks/task-badges';
import { t as tasks } from '../tasks/words';
import { type Column, DataTable } from '../ui/data-table';
import { Empty } from '../ui/empty';
import { Panel } from '../ui/panel';
import { Excerpt, Note, TaskLink, TextLink } from '../ui/text';
import { RelativeTime } from '../ui/time';
import { common } from '../ui/words';
import { AppDown } from './app-down';
import { t } from './words';

/** Of each kind, so that a flood of one does not push the others out of sight. */
const SHOWN = 4;

type Row = TroubledTask & { kind: Kind };

const openRun = ({ runId }: Row): ReactNode => runId && <TextLink to={path`/runs/${runId}`}>{t.openRun}</TextLink>;

const COLUMNS: Column<Row>[] = [
  { title: t.trouble, width: 1, cell: ({ kind }) => <AttentionBadge attention={kind} /> },
  {
    title: common.task,
    cell: (row) => (
      <>
        <TaskLink taskId={row.taskId} name={row.name} />
        <Note>
          {row.app} · {row.taskId}
        </Note>
        <Box hiddenFrom="md">
          <Excerpt text={row.detail} />
          {openRun(row)}
        </Box>
      </>
    ),
  },
  { title: t.why, from: 'md', width: '42%', cell: ({ detail }) => <Excerpt text={detail} /> },
  { title: t.since, from: 'sm', cell: ({ since }) => <RelativeTime at={since} /> },
  { from: 'md', cell: openRun },
];

export function Attention({ overview, app }: { overview: Overview; app: string }): ReactNode {
  const rows = ATTENTIONS.flatMap((kind) => overview[kind].items.slice(0, SHOWN).map((task) => ({ ...task, kind })));
  const seeAll = ATTENTIONS.filter((kind) => overview[kind].count > SHOWN).map((attention) => (
    <TextLink key={attention} to={withQuery('/tasks', { app, attention })}>
      {t.seeAll(overview[attention].count, tasks.attentions[attention])}
    </TextLink>
  ));
  return (
    <Panel title={t.attention} aside={<Group>{seeAll}</Group>} flush>
      {overview.noWorkers.map((down) => (
        <Box key={down.app} mx="md" my="xs">
          <AppDown down={down}>
            <TextLink to={withQuery('/workers', { app: down.app })}>{t.seeWorkers}</TextLink>
          </AppDown>
        </Box>
      ))}
      {rows.length > 0 && (
        <DataTable rows={rows} columns={COLUMNS} rowKey={({ kind, taskId }) => `${kind} ${taskId}`} />
      )}
      {rows.length + overview.noWorkers.length === 0 && <Empty title={t.allWell} hint={t.allWellHint} />}
    </Panel>
  );
}
