import type { ReactNode } from 'react';
import type { Upcoming } from '../../src/protocol/overview';
import { MINUTE } from '../lib/format';
import { useGet } from '../lib/queries';
import { Loaded } from '../ui/loaded';
import { Panel } from '../ui/panel';
import { Note } from '../ui/text';
import { Chart } from './chart';
import { t } from './words';

const SERIES = [{ name: 'runs', label: t.runs, color: 'indigo.4' }];

export function UpcomingChart({ app }: { app: string }): ReactNode {
  const query = useGet<Upcoming>('/stats/upcoming', { app }, 5 * MINUTE);
  return (
    <Panel title={t.upcoming} aside={query.data && <Note>{t.total(query.data.total, query.data.estimated)}</Note>}>
      <Loaded query={query}>
        {({ points, total }) => (
          <Chart of="counts" points={points} series={total > 0 ? SERIES : []} empty={t.nothingComing} />
        )}
      </Loaded>
    </Panel>
  );
}
