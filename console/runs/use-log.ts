import { useEffect, useRef, useState } from 'react';
import type { LogLineView } from '../../src/protocol/api';
import type { LogTail } from '../../src/protocol/overview';
import { get, path } from '../lib/request';

const RECONNECT_MS = 2000;

interface Log {
  lines: LogLineView[];
  state: 'loading' | 'live' | 'reconnecting' | 'ended';
}

/** Follows a run's log until the run ends, and takes it up again where it stopped when a retry adds an attempt. */
export function useLog(runId: string, attempt: number): Log {
  const [log, setLog] = useState<Log>({ lines: [], state: 'loading' });
  const cursor = useRef<string>(undefined);

  useEffect(() => {
    const stop = new AbortController();
    async function follow(): Promise<void> {
      while (!stop.signal.aborted) {
        const tail = await get<LogTail<LogLineView>>(
          path`/runs/${runId}/logs/follow`,
          { cursor: cursor.current },
          stop.signal,
        ).catch(() => undefined);
        if (stop.signal.aborted) return;
        if (tail) {
          cursor.current = tail.cursor;
          setLog(({ lines }) => ({ lines: lines.concat(tail.items), state: tail.done ? 'ended' : 'live' }));
          if (tail.done) return;
        } else {
          setLog(({ lines }) => ({ lines, state: 'reconnecting' }));
          await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
        }
      }
    }
    void follow();
    return () => stop.abort();
  }, [runId, attempt]);

  return log;
}
