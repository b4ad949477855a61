import { Text, TextInput } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { BackfillPreview, BackfillRange } from '../../src/protocol/chains';
import { formatZone, fromTimeInput } from '../lib/format';
import { path, send } from '../lib/request';
import { FormDialog } from '../ui/dialog';
import { common } from '../ui/words';
import { t } from './words';

export function BackfillDialog({ taskId }: { taskId: string }): ReactNode {
  const [typed, setTyped] = useState({ from: '', to: '' });
  const target = path`/tasks/${taskId}/backfill`;
  const range = (): BackfillRange => ({ from: fromTimeInput(typed.from), to: fromTimeInput(typed.to) });
  const { data, error } = useQuery({
    queryKey: ['preview', target, typed],
    queryFn: () => send<BackfillPreview>('POST', `${target}/preview`, range()),
    enabled: typed.from !== '' && typed.to !== '',
  });
  return (
    <FormDialog title={t.create} submitLabel={t.start} onSubmit={() => send('POST', target, range())}>
      {(['from', 'to'] as const).map((end) => (
        <TextInput
          key={end}
          type="datetime-local"
          max="9999-12-31T23:59"
          label={`${common[end]} (${formatZone()})`}
          required
          value={typed[end]}
          onChange={(event) => setTyped({ ...typed, [end]: event.target.value })}
        />
      ))}
      <Text role="status" c={error ? 'var(--bad)' : undefined}>
        {error?.message ?? (data ? t.willRun(data.slots, data.excluded) : t.bounds)}
      </Text>
    </FormDialog>
  );
}
