import { Box, Progress } from '@mantine/core';
import type { ReactNode } from 'react';
import type { AttemptView, RunView } from '../../src/protocol/api';
import { formatDuration } from '../lib/format';
import { path } from '../lib/request';
import type { Column } from '../ui/data-table';
import { Status } from '../ui/status';
import { Excerpt, Note, TaskLink, TextLink } from '../ui/text';
import { NONE, Time } from '../ui/time';
import { common } from '../ui/words';
import { explain } from './explain';
import { t } from './words';

export const attemptColumns = {
  status: { title: common.status, width: 1, cell: ({ status }) => <Status status={status} /> },
  started: { title: t.started, from: 'sm', cell: ({ startedAt }) => <Time at={startedAt} /> },
  duration: {
    title: t.duration,
    from: 'sm',
    numeric: true,
    cell: ({ durationMs }) => (durationMs === null ? NONE : formatDuration(durationMs)),
  },
  worker: { title: common.worker, from: 'lg', cell: ({ workerId }) => <Note>{workerId}</Note> },
  why: { title: t.details, width: '36%', cell: (attempt) => <Excerpt text={explain(attempt)} /> },
} satisfies Record<string, Column<AttemptView>>;

export const runColumns = {
  ...attemptColumns,
  scheduled: {
    title: t.scheduled,
    cell: (run) => (
      <>
        <TextLink to={path`/runs/${run.id}`}>
          <Time at={run.scheduledAt} />
        </TextLink>
        <Box hiddenFrom="md">
          <Note>{run.taskId}</Note>
          <Details run={run} />
        </Box>
      </>
    ),
  },
  task: { title: common.task, from: 'md', cell: ({ taskId }) => <TaskLink taskId={taskId} /> },
  details: { title: t.details, from: 'md', width: '36%', cell: (run) => <Details run={run} /> },
} satisfies Record<string, Column<RunView>>;

function Details({ run }: { run: RunView }): ReactNode {
  const { cause, attempt, shard, status, progress } = run;
  const notes = [
    cause !== 'schedule' && t.causes[cause],
    shard.total > 1 && t.shardOf(shard.index, shard.total),
    attempt > 1 && t.attemptNumber(attempt),
  ];
  return (
    <>
      {status === 'running' && progress !== null && (
        <Progress value={100 * progress} size="sm" maw={160} aria-label={t.progress} />
      )}
      <Excerpt text={explain(run)} />
      <Note>{notes.filter(Boolean).join(' · ')}</Note>
    </>
  );
}
