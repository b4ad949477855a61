import { Badge } from '@mantine/core';
import type { ReactNode } from 'react';
import type { TaskView } from '../../src/protocol/api';
import type { Attention } from '../../src/protocol/overview';
import { wentWrong } from '../ui/status';
import { t } from './words';

const COLOURS: Record<Attention, string> = { failing: 'red', overdue: 'orange', orphaned: 'grape' };

export function AttentionBadge({ attention }: { attention: Attention }): ReactNode {
  return <Badge color={COLOURS[attention]}>{t.attentions[attention]}</Badge>;
}

/** Only what is out of the ordinary: a healthy, active task has none. */
export function TaskBadges({ task }: { task: TaskView }): ReactNode {
  const verdict = task.recent?.find(({ status }) => status === 'succeeded' || wentWrong(status));
  return (
    <>
      {verdict && verdict.status !== 'succeeded' && <AttentionBadge attention="failing" />}
      {task.overdue && <AttentionBadge attention="overdue" />}
      {task.orphaned && <AttentionBadge attention="orphaned" />}
      {task.state !== 'active' && (
        <Badge color={task.state === 'paused' ? 'gray' : 'violet'}>{t.states[task.state]}</Badge>
      )}
    </>
  );
}
