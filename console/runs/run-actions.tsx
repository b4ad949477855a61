import { RotateCw } from 'lucide-react';
import type { ReactNode } from 'react';
import type { RunView } from '../../src/protocol/api';
import { path, send } from '../lib/request';
import { useMay } from '../lib/session';
import { ActionButton, ConfirmButton } from '../ui/buttons';
import { isLive } from '../ui/status';
import { t } from './words';

export function RunActions({ run: { id, status } }: { run: RunView }): ReactNode {
  if (!useMay('operator') || ['succeeded', 'shadowed', 'missed'].includes(status)) return null;
  return isLive(status) ? (
    <ConfirmButton
      label={t.cancel}
      question={t.cancelQuestion}
      consequence={t.cancelConsequence}
      action={() => send('POST', path`/runs/${id}/cancel`)}
    />
  ) : (
    <ActionButton
      variant="filled"
      leftSection={<RotateCw />}
      action={() => send('POST', path`/runs/${id}/retry`).then(() => t.retried)}
    >
      {t.retry}
    </ActionButton>
  );
}
