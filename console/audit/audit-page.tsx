import type { ReactNode } from 'react';
import { useFilters } from '../lib/use-filters';
import { AppFilter, FilterBar, TextFilter } from '../ui/filters';
import { Page } from '../ui/page';
import { Panel } from '../ui/panel';
import { AuditTable } from './audit-table';
import { t } from './words';

export function AuditPage(): ReactNode {
  const [filters, setFilters] = useFilters('target', 'actor', 'app');
  return (
    <Page title={t.title}>
      <FilterBar>
        <TextFilter label={t.target} value={filters.target} onChange={(target) => setFilters({ target })} />
        <TextFilter label={t.actor} value={filters.actor} onChange={(actor) => setFilters({ actor })} />
        <AppFilter value={filters.app} onChange={(app) => setFilters({ app })} />
      </FilterBar>
      <Panel flush>
        <AuditTable query={filters} />
      </Panel>
    </Page>
  );
}
