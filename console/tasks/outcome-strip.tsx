import { Box } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { RecentRun } from '../../src/protocol/overview';
import { formatTime } from '../lib/format';
import { path } from '../lib/request';
import { STATUS_COLOURS, wentWrong } from '../ui/status';
import { common } from '../ui/words';

/** The latest is on the right. Trouble stands taller, so that it shows without colour too. */
export function OutcomeStrip({ runs }: { runs: RecentRun[] }): ReactNode {
  return (
    <div className="strip">
      {runs.toReversed().map(({ id, status, scheduledAt }) => (
        <Box
          key={id}
          component={Link}
          to={path`/runs/${id}`}
          tabIndex={-1}
          title={`${common.statuses[status]} · ${formatTime(scheduledAt)}`}
          h={wentWrong(status) || status === 'missed' ? 18 : 11}
          bg={`${STATUS_COLOURS[status]}.6`}
        />
      ))}
    </div>
  );
}
