import { Button } from '@mantine/core';
import { Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useNavigate } from 'react-router';
import type { TaskView } from '../../src/protocol/api';
import { path, send } from '../lib/request';
import { useMay } from '../lib/session';
import { ActionButton, DeleteButton } from '../ui/buttons';
import { DialogButton } from '../ui/dialog';
import { common } from '../ui/words';
import { TriggerDialog } from './trigger-dialog';
import { t } from './words';

export function TaskActions({ task }: { task: TaskView }): ReactNode {
  const navigate = useNavigate();
  if (!useMay('operator')) return null;

  const target = path`/tasks/${task.taskId}`;
  const verb = task.state === 'active' ? 'pause' : 'resume';
  return (
    <>
      {(task.source === 'api' || task.orphaned) && (
        <DeleteButton
          name={task.name}
          consequence={t.deleteConsequence}
          action={() => send('DELETE', target).then(() => navigate('/tasks'))}
        />
      )}
      <Button variant="default" component={Link} to={`${target}/edit`}>
        {common.edit}
      </Button>
      <ActionButton action={() => send('POST', `${target}/${verb}`).then(() => t.consequences[verb])}>
        {t.verbs[verb]}
      </ActionButton>
      <DialogButton label={t.trigger} variant="filled" leftSection={<Play />}>
        <TriggerDialog task={task} />
      </DialogButton>
    </>
  );
}
