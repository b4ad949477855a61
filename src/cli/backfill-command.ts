import { type Command, Option } from 'commander';
import type { Client } from '../client/client';
import type { BackfillView } from '../protocol/chains';
import { collect, connect } from './connect';
import { counted, localTime } from './format';
import { type Column, type JsonFlag, jsonOption, note, print, printTable, progress, show } from './output';
import { poll } from './poll';

interface BackfillOptions extends JsonFlag {
  from?: string;
  to?: string;
  dryRun?: boolean;
  wait: boolean;
  list?: boolean;
  cancel?: string;
}

const COLUMNS: Column<BackfillView>[] = [
  ['BACKFILL', (backfill) => backfill.id],
  ['STATE', (backfill) => backfill.state],
  ['FROM', (backfill) => localTime(backfill.from)],
  ['TO', (backfill) => localTime(backfill.to)],
  ['SLOTS', (backfill) => backfill.total],
  ['SUCCEEDED', (backfill) => backfill.succeeded],
  ['FAILED', (backfill) => backfill.failed],
];

export function addBackfillCommand(program: Command): void {
  const starting = ['from', 'to', 'dryRun'];
  program
    .command('backfill')
    .description('run a task for each of its slots in a past range, in order')
    .argument('<taskId>')
    .option('--from <instant>', 'the start of the range, such as 2026-01-01T00:00:00+08:00')
    .option('--to <instant>', 'its end, which is not included')
    .option('--dry-run', 'only count the slots')
    .option('--no-wait', 'return once it has started')
    .addOption(new Option('--list', "list the task's backfills").conflicts([...starting, 'cancel']))
    .addOption(new Option('--cancel <id>', 'cancel one').conflicts(starting))
    .addOption(jsonOption())
    .action(backfill);
}

async function backfill(taskId: string, options: BackfillOptions): Promise<void> {
  const client = connect();
  const { from, to } = options;
  const printAll = (all: BackfillView[]): void => printTable(all, COLUMNS, 'This task has had no backfill.');
  const showOne = (one: BackfillView): void => show(options, one, () => printAll([one]));
  if (options.cancel !== undefined) return showOne(await client.backfills.cancel(taskId, options.cancel));
  if (options.list) {
    const page = await collect((query) => client.backfills.list(taskId, query));
    return show(options, page, () => printAll(page.items));
  }
  if (from === undefined || to === undefined) throw new Error('Give the range with --from and --to.');
  if (options.dryRun) return preview(client, taskId, { from, to }, options);

  const started = await client.tasks.backfill(taskId, { from, to });
  if (!options.wait) return showOne(started);
  note(
    `Running ${counted(started.total, 'slot')}. Ctrl-C stops only the waiting; --cancel ${started.id} stops the backfill.`,
  );
  const ended = await untilEnded(client, started);
  showOne(ended);
  if (ended.state === 'cancelled') throw new Error('The backfill was cancelled.');
  if (ended.failed > 0)
    throw new Error(`${counted(ended.failed, 'slot')} did not succeed. See: belfry runs --task ${taskId}`);
}

async function preview(
  client: Client,
  taskId: string,
  range: { from: string; to: string },
  flags: JsonFlag,
): Promise<void> {
  const found = await client.backfills.preview(taskId, range);
  const { slots, first, excluded, limit } = found;
  if (slots > limit) throw new Error(`The range has more than ${limit} slots, the most for one backfill. Split it.`);
  show(flags, found, () => {
    print(`It would run ${counted(slots, 'slot')}${first ? `, from ${localTime(first)}` : ''}.`);
    if (excluded > 0) print(`The task's calendar leaves out ${excluded} more.`);
  });
}

async function untilEnded({ backfills }: Client, { taskId, id }: BackfillView): Promise<BackfillView> {
  const line = progress();
  try {
    return await poll(async () => {
      const now = await backfills.get(taskId, id);
      if (now.state !== 'running') return now;
      line.update(`${now.succeeded + now.failed} of ${now.total} slots done, ${now.failed} failed`);
      return undefined;
    });
  } finally {
    line.end();
  }
}
