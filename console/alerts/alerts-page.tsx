import type { ReactNode } from 'react';
import { useMay } from '../lib/session';
import { Page } from '../ui/page';
import { ChannelsPanel } from './channels-panel';
import { IncidentsPanel } from './incidents-panel';
import { t } from './words';

export function AlertsPage(): ReactNode {
  return (
    <Page title={t.title}>
      {useMay('admin', 'everyApp') && <ChannelsPanel />}
      <IncidentsPanel />
    </Page>
  );
}
