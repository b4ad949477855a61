import { ActionIcon, Badge, Button, Divider, Text, TextInput } from '@mantine/core';
import { Download } from 'lucide-react';
import { Fragment, memo, type ReactNode, useLayoutEffect, useRef, useState } from 'react';
import type { LogLineView, RunView } from '../../src/protocol/api';
import { formatTime, formatWallTime, formatZone } from '../lib/format';
import { Panel } from '../ui/panel';
import { isLive } from '../ui/status';
import { Note } from '../ui/text';
import { useLog } from './use-log';
import { t } from './words';

/** A log may have many thousands of lines. Only its end is drawn at first. */
const LINES_AT_ONCE = 1000;

export function LogPanel({ run }: { run: RunView }): ReactNode {
  const { lines, state } = useLog(run.id, run.attempt);
  const [filter, setFilter] = useState('');
  const [limit, setLimit] = useState(LINES_AT_ONCE);
  const matching = lines.filter(({ level, message }) =>
    `${level} ${message}`.toLowerCase().includes(filter.toLowerCase()),
  );
  const hidden = Math.min(matching.length - limit, LINES_AT_ONCE);

  // It stays at the end while lines arrive, unless the reader has scrolled up.
  const box = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) box.current!.scrollTop = box.current!.scrollHeight;
  }, [lines]);

  const aside = (
    <>
      {state === 'reconnecting' ? (
        <Badge color="orange">{t.reconnecting}</Badge>
      ) : (
        isLive(run.status) && <Badge color="blue">{t.live}</Badge>
      )}
      {lines.length > 0 && (
        <>
          <Note>{formatZone(lines[0]!.at)}</Note>
          <TextInput
            size="xs"
            type="search"
            aria-label={t.findInLog}
            placeholder={t.findInLog}
            value={filter}
            onChange={({ target }) => setFilter(target.value)}
          />
          <ActionIcon
            variant="default"
            size={30}
            aria-label={t.download}
            title={t.download}
            onClick={() => download(run.id, lines)}
          >
            <Download />
          </ActionIcon>
        </>
      )}
    </>
  );
  return (
    <Panel title={t.log} aside={aside} flush>
      <div
        ref={box}
        className="log"
        role="log"
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          (atEnd.current = scrollHeight - scrollTop - clientHeight < 20)
        }
      >
        {hidden > 0 && (
          <Button variant="subtle" size="compact-xs" ml="xs" onClick={() => setLimit(limit + LINES_AT_ONCE)}>
            {t.earlier(hidden)}
          </Button>
        )}
        {matching.slice(-limit).map((line, index, shown) => (
          <Fragment key={`${line.attempt} ${line.line}`}>
            {run.attempt > 1 && line.attempt !== shown[index - 1]?.attempt && (
              <Divider mx="md" my={4} labelPosition="left" label={t.attemptNumber(line.attempt)} />
            )}
            <Line line={line} />
          </Fragment>
        ))}
        {lines.length === 0 && (
          <Text c="dimmed" px="md" pb={4} ff="text">
            {state === 'ended' ? t.noLines : t.noLinesYet}
          </Text>
        )}
      </div>
    </Panel>
  );
}

const Line = memo(function Line({ line: { at, level, message } }: { line: LogLineView }): ReactNode {
  return (
    <div className="log-line" data-level={level}>
      <time dateTime={at} title={formatTime(at)}>
        {formatWallTime(at).slice(11)}
      </time>
      <span style={{ flex: '0 0 5ch' }}>{level}</span>
      <span className="wrap">{message}</span>
    </div>
  );
});

function download(runId: string, lines: LogLineView[]): void {
  const text = lines.map(({ at, attempt, level, message }) => `${at} #${attempt} ${level} ${message}\n`);
  const href = URL.createObjectURL(new Blob(text, { type: 'text/plain' }));
  Object.assign(document.createElement('a'), { href, download: `run-${runId}.log` }).click();
  URL.revokeObjectURL(href);
}
