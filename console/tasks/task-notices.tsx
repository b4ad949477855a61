import { Alert } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Page, RunView, TaskView } from '../../src/protocol/api';
import { useGet } from '../lib/queries';
import { path, withQuery } from '../lib/request';
import { t as overview } from '../overview/words';
import { explain } from '../runs/explain';
import { isLive, wentWrong } from '../ui/status';
import { Excerpt, TextLink } from '../ui/text';
import { t } from './words';

/** Why the task is not doing its work, and where to go next. */
export function TaskNotices({
  task: { taskId, app, state, overdue, orphaned, calendarWarning, unregisteredParents = [] },
}: {
  task: TaskView;
}): ReactNode {
  const latest = useGet<Page<RunView>>('/runs', { taskId, limit: 5 }).data?.items.find(({ status }) => !isLive(status));
  return (
    <>
      {latest && wentWrong(latest.status) && (
        <Alert color="red" role="note">
          {t.lastRun} <TextLink to={path`/runs/${latest.id}`}>{t.openRun}</TextLink>
          <Excerpt text={explain(latest)} />
        </Alert>
      )}
      {overdue && (
        <Alert color="orange" role="note">
          {t.overdueHint} <TextLink to={withQuery('/workers', { app })}>{overview.seeWorkers}</TextLink>
        </Alert>
      )}
      {orphaned && (
        <Alert color="grape" role="note">
          {t.orphanedHint}
        </Alert>
      )}
      {calendarWarning && (
        <Alert color="yellow" role="note">
          {calendarWarning}
        </Alert>
      )}
      {unregisteredParents.length > 0 && (
        <Alert color="yellow" role="note">
          {t.unregistered(unregisteredParents)}
        </Alert>
      )}
      {state !== 'active' && (
        <Alert color="gray" role="note">
          {t[`${state}Hint`]}
        </Alert>
      )}
    </>
  );
}
