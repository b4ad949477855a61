import { Alert, Button, Center, Loader } from '@mantine/core';
import type { ReactNode } from 'react';
import { formatTime } from '../lib/format';
import { common } from './words';

interface Props<Data> {
  query: { data: Data | undefined; error: Error | null; dataUpdatedAt: number; refetch(): unknown };
  children: (data: Data) => ReactNode;
}

/** When a refresh fails, the old data stays on show and is marked as old. */
export function Loaded<Data>({ query: { data, error, dataUpdatedAt, refetch }, children }: Props<Data>): ReactNode {
  return (
    <>
      {error && (
        <Alert color="red" className="wrap">
          {error.message} {data !== undefined && common.stale(formatTime(new Date(dataUpdatedAt).toISOString()))}
          <Button variant="default" size="compact-xs" ml="sm" onClick={() => refetch()}>
            {common.tryAgain}
          </Button>
        </Alert>
      )}
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}

export function Loading({ height = 120 }: { height?: number }): ReactNode {
  return (
    <Center h={height}>
      <Loader size="sm" color="gray" role="progressbar" aria-label={common.loading} />
    </Center>
  );
}
