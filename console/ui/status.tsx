import { Badge } from '@mantine/core';
import type { ReactNode } from 'react';
import type { RunStatus } from '../../src/protocol/statuses';
import { common } from './words';

export const STATUS_COLOURS: Record<RunStatus, string> = {
  pending: 'gray',
  running: 'blue',
  succeeded: 'teal',
  failed: 'red',
  timedOut: 'orange',
  cancelled: 'gray',
  lost: 'grape',
  skipped: 'yellow',
  missed: 'pink',
  shadowed: 'violet',
};

export function wentWrong(status: RunStatus): boolean {
  return status === 'failed' || status === 'timedOut' || status === 'lost';
}

export function isLive(status: RunStatus): boolean {
  return status === 'pending' || status === 'running';
}

export function Status({ status }: { status: RunStatus }): ReactNode {
  return <Badge color={STATUS_COLOURS[status]}>{common.statuses[status]}</Badge>;
}
