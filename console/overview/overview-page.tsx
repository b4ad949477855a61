import { Alert, SimpleGrid } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Overview } from '../../src/protocol/overview';
import { HistoryCharts } from '../charts/history-charts';
import { UpcomingChart } from '../charts/upcoming-chart';
import { useGet } from '../lib/queries';
import { useMay } from '../lib/session';
import { useFilters } from '../lib/use-filters';
import { AppFilter } from '../ui/filters';
import { Loaded } from '../ui/loaded';
import { Page } from '../ui/page';
import { Panel } from '../ui/panel';
import { TextLink } from '../ui/text';
import { AppsTable } from './apps-table';
import { Attention } from './attention';
import { Counters } from './counters';
import { Welcome } from './welcome';
import { t } from './words';

export function OverviewPage(): ReactNode {
  const [{ app }, setFilters] = useFilters('app');
  const query = useGet<Overview>('/overview', { app });
  const mayAddChannel = useMay('admin', 'everyApp');
  return (
    <Page title={t.title} actions={<AppFilter value={app} onChange={(value) => setFilters({ app: value })} />}>
      <Loaded query={query}>
        {(overview) =>
          overview.apps.length === 0 ? (
            <Panel>
              <Welcome />
            </Panel>
          ) : (
            <>
              <Counters overview={overview} app={app} />
              <Attention overview={overview} app={app} />
              <HistoryCharts of={{ app }} timing="lag" />
              <SimpleGrid cols={{ base: 1, md: 2 }} style={{ alignItems: 'start' }}>
                <UpcomingChart app={app} />
                <AppsTable apps={overview.apps} />
              </SimpleGrid>
              {overview.channels === 0 && (
                <Alert color="yellow" role="note">
                  {t.noChannel} {mayAddChannel && <TextLink to="/alerts">{t.addChannel}</TextLink>}
                </Alert>
              )}
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
