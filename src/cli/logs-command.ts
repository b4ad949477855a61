import type { Command } from 'commander';
import type { Client } from '../client/client';
import type { LogLineView } from '../protocol/api';
import { connect } from './connect';
import { localTime } from './format';
import { type JsonFlag, note, print, show } from './output';
import { hasEnded, poll } from './poll';
import { checkRunId } from './run-commands';

const PAGE_SIZE = 200;

export function addLogsCommand(program: Command): void {
  program
    .command('logs')
    .description("print a run's log")
    .argument('<runId>')
    .option('-f, --follow', 'go on until the run has ended')
    .option('--json', 'print JSON; with --follow, an object on each line')
    .action(logs);
}

async function logs(id: string, options: JsonFlag & { follow?: boolean }): Promise<void> {
  const client = connect();
  const readNew = logReader(client, checkRunId(id));
  if (!options.follow) {
    const items: LogLineView[] = [];
    await readNew((line) => items.push(line));
    return show(options, { items, nextCursor: null }, () =>
      items.length > 0 ? print(items.map(formatLine).join('\n')) : note('This run has logged nothing.'),
    );
  }

  // A wrong address fails here at once, where polling would take it for an outage.
  await client.runs.get(id);
  const { status } = await poll(async () => {
    // The status first, so that the last lines of a run that has ended are read after it.
    const run = await client.runs.get(id);
    await readNew((line) => print(options.json ? JSON.stringify(line) : formatLine(line)));
    return hasEnded(run) ? run : undefined;
  });
  note(`The run ended as ${status}.`);
}

/** Each call passes on the lines that no earlier one has. The last page has no cursor, so it is read again. */
function logReader({ runs }: Client, id: string): (each: (line: LogLineView) => void) => Promise<void> {
  let cursor: string | undefined;
  let last = { attempt: 0, line: -1 };
  return async (each) => {
    for (;;) {
      const { items, nextCursor } = await runs.logs(id, { limit: PAGE_SIZE, cursor });
      for (const item of items) if ((item.attempt - last.attempt || item.line - last.line) > 0) each((last = item));
      if (nextCursor === null) return;
      cursor = nextCursor;
    }
  };
}

/** Further lines of a message are indented, so that none can pass for an entry. */
function formatLine({ at, attempt, level, message }: LogLineView): string {
  return `${localTime(at)} #${attempt} ${level.padEnd(5)} ${message.replace(/\r?\n/g, '\n    ')}`;
}
