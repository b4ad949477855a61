import { Alert, Group, Stack, Text } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { TaskView } from '../../src/protocol/api';
import type { SchedulePreview as Preview } from '../../src/protocol/chains';
import { locale } from '../lib/preferences';
import { send } from '../lib/request';
import { Failure } from '../ui/dialog';
import { Panel } from '../ui/panel';
import { Note } from '../ui/text';
import { RelativeTime, Time } from '../ui/time';
import { type Draft, textOf, valuesOf } from './draft';
import { OPTION_NAMES, OPTIONS } from './table';
import { t } from './words';

const SCHEDULE_NAMES = OPTION_NAMES.filter((name) => OPTIONS[name].group === 'schedule');

export function SchedulePreview({ task, draft: typing }: { task: TaskView | undefined; draft: Draft }): ReactNode {
  const [draft] = useDebouncedValue(typing, 250);
  const { kind } = draft;
  const enabled = kind !== 'none' && kind !== 'dependsOn' && textOf(kind, task, draft).trim() !== '';
  const { data, error } = useQuery({
    queryKey: ['preview', task?.taskId, kind, SCHEDULE_NAMES.map((name) => textOf(name, task, draft))],
    queryFn: () =>
      send<Preview>('POST', '/schedules/preview', {
        options: { taskId: task?.taskId, ...valuesOf(task, draft, SCHEDULE_NAMES) },
        count: 7,
      }),
    placeholderData: keepPreviousData,
    enabled,
  });
  return (
    <Panel title={t.preview}>
      <Stack gap={6} aria-live="polite">
        {!enabled ? (
          <Text c="dimmed">{t.previewHint}</Text>
        ) : error ? (
          <Failure error={error} />
        ) : (
          data && <Times preview={data} />
        )}
      </Stack>
    </Panel>
  );
}

function Times({ preview: { description, timeZone, times, skipped, warnings } }: { preview: Preview }): ReactNode {
  return (
    <>
      <div>
        <Text fw={600}>{description[locale]}</Text>
        <Note>{timeZone}</Note>
      </div>
      {times.map(({ dueAt }) => (
        <Group key={dueAt} justify="space-between" gap={0}>
          <Time at={dueAt} />
          <Note>
            <RelativeTime at={dueAt} />
          </Note>
        </Group>
      ))}
      {times.length === 0 && t.neverAgain}
      {skipped.slice(0, 5).map(({ scheduledAt, reason }) => (
        <Note key={scheduledAt}>
          {t.leftOut}: {reason}
        </Note>
      ))}
      {warnings.map((warning) => (
        <Alert key={warning} color="yellow" p="xs">
          {warning}
        </Alert>
      ))}
    </>
  );
}
