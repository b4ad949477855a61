import { Alert, Autocomplete, SimpleGrid, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { useNavigate } from 'react-router';
import type { TaskView } from '../../src/protocol/api';
import { tell } from '../lib/queries';
import { create, path, send } from '../lib/request';
import { useApps } from '../lib/use-apps';
import { type Draft, patchOf, valuesOf } from '../options/draft';
import { TaskForm } from '../options/task-form';
import { t as options } from '../options/words';
import { Loaded } from '../ui/loaded';
import { Page } from '../ui/page';
import { Panel } from '../ui/panel';
import { common } from '../ui/words';
import { useTask } from './use-task';
import { t } from './words';

export function NewTaskPage(): ReactNode {
  const [taskId, setTaskId] = useState('');
  const [app, setApp] = useState('');
  const navigate = useNavigate();

  async function save(draft: Draft): Promise<void> {
    const target = path`/tasks/${taskId.trim()}`;
    await create(target, { app: app.trim(), ...valuesOf(undefined, draft) });
    await navigate(target);
  }

  return (
    <Page title={t.newTask}>
      <TaskForm onSave={save} cancelTo="/tasks">
        <Panel>
          <SimpleGrid cols={{ base: 1, xs: 2 }}>
            <TextInput
              label={options.taskId}
              required
              pattern=".*\S.*"
              spellCheck={false}
              value={taskId}
              onChange={({ target }) => setTaskId(target.value)}
            />
            <Autocomplete label={common.app} required data={useApps()} value={app} onChange={setApp} />
          </SimpleGrid>
        </Panel>
      </TaskForm>
    </Page>
  );
}

export function EditTaskPage(): ReactNode {
  const navigate = useNavigate();

  async function save(task: TaskView, draft: Draft): Promise<void> {
    const target = path`/tasks/${task.taskId}`;
    // Only a new task's form has `initialState`, but an export carries it to other installations.
    if (task.source === 'code') await send('PATCH', target, patchOf(task, draft));
    else await send('PUT', target, { app: task.app, initialState: task.initialState, ...valuesOf(task, draft) });
    tell(common.saved);
    await navigate(target);
  }

  return (
    <Loaded query={useTask()}>
      {(task) => (
        <Page title={t.editTask(task.name)} subtitle={task.taskId}>
          {task.source === 'code' && <Alert role="note">{options.overrideHint}</Alert>}
          <TaskForm task={task} onSave={(draft) => save(task, draft)} cancelTo={path`/tasks/${task.taskId}`} />
        </Page>
      )}
    </Loaded>
  );
}
