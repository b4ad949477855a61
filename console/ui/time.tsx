import { Text } from '@mantine/core';
import { type ReactNode, useSyncExternalStore } from 'react';
import { formatRelative, formatTime, formatWallTime, formatZone, SECOND } from '../lib/format';

export const NONE = '–';

export function Time({ at }: { at: string | null }): ReactNode {
  if (!at) return NONE;
  const [date, time] = formatWallTime(at).split(' ');
  return (
    <time dateTime={at} title={at}>
      <span className="nowrap">{date}</span>{' '}
      <span className="nowrap">
        {time}{' '}
        <Text span c="dimmed" size="xs">
          {formatZone(at)}
        </Text>
      </span>
    </time>
  );
}

const ticks = new EventTarget();
setInterval(() => ticks.dispatchEvent(new Event('tick')), SECOND);

function onTick(listener: () => void): () => void {
  ticks.addEventListener('tick', listener);
  return () => ticks.removeEventListener('tick', listener);
}

/** "5m ago", kept current. */
export function RelativeTime({ at }: { at: string | null }): ReactNode {
  const text = useSyncExternalStore(onTick, () => at && formatRelative(at));
  return at ? (
    <time dateTime={at} title={formatTime(at)} className="nowrap">
      {text}
    </time>
  ) : (
    NONE
  );
}
