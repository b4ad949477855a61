import { NativeSelect, Textarea, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import type { Page, TaskView, TriggerInput, WorkerView } from '../../src/protocol/api';
import { readJson, showJson } from '../lib/json';
import { useGet } from '../lib/queries';
import { path, send } from '../lib/request';
import { type Form, FormDialog } from '../ui/dialog';
import { common } from '../ui/words';
import { t } from './words';

export function TriggerDialog({ task }: { task: TaskView }): ReactNode {
  const navigate = useNavigate();
  const workers = useGet<Page<WorkerView>>('/workers', { app: task.app, limit: 1000 }).data?.items ?? [];
  const usual = showJson(task.params);

  async function trigger(form: Form): Promise<void> {
    const params = form.text('params').trim();
    const input: TriggerInput = {
      delay: form.text('delay').trim() || undefined,
      workerId: form.text('workerId') || undefined,
    };
    if (params !== usual) input.params = params ? readJson(params) : null;
    const { runIds } = await send<{ runIds: string[] }>('POST', path`/tasks/${task.taskId}/trigger`, input);
    await navigate(path`/runs/${runIds[0]!}`);
  }

  return (
    <FormDialog title={t.triggerNamed(task.name)} submitLabel={t.triggerSubmit} onSubmit={trigger}>
      <Textarea
        name="params"
        label={t.params}
        description={t.paramsHint}
        defaultValue={usual}
        rows={5}
        resize="vertical"
        classNames={{ input: 'mono' }}
        spellCheck={false}
        data-autofocus
      />
      <TextInput name="delay" label={t.delay} description={t.delayHint} />
      <NativeSelect
        name="workerId"
        label={common.worker}
        data={[{ value: '', label: t.anyWorker }, ...workers.map(({ id }) => id)]}
      />
    </FormDialog>
  );
}
