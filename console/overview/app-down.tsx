import { Alert } from '@mantine/core';
import type { ReactNode } from 'react';
import type { AppSummary } from '../../src/protocol/overview';
import { t } from './words';

export function AppDown({ down: { app, tasks }, children }: { down: AppSummary; children?: ReactNode }): ReactNode {
  return (
    <Alert color="red" role="note" py={8} className="wrap">
      {t.appIsDown(app, tasks)} {children}
    </Alert>
  );
}
