import { type Command, Option } from 'commander';
import type { Dialect } from '../schedule/cron';
import { parseCount } from './arguments';
import { wallClock } from './format';
import { type JsonFlag, jsonOption, note, print, show } from './output';

interface CronOptions extends JsonFlag {
  dialect?: Dialect;
  timeZone?: string;
  after?: string;
  count: number;
}

export function addCronCommand(program: Command): void {
  program
    .command('cron')
    .description('check a cron expression and show its next times; needs no server')
    .argument('<expression>', "in quotes, such as '0 0 2 * * ?'")
    .addOption(new Option('--dialect <dialect>').choices(['quartz', 'spring', 'nest', 'unix']))
    .option('--time-zone <zone>', "an IANA name (default: this host's)")
    .option('--after <instant>', 'start here (default: now)')
    .option('--count <count>', 'how many times to show', parseCount, 5)
    .addOption(jsonOption())
    .allowExcessArguments()
    .action(showCron);
}

async function showCron(text: string, options: CronOptions, { args }: Command): Promise<void> {
  // The shell has split it, and has put file names in place of its stars.
  if (args.length > 1) throw new Error("Put the expression in quotes: belfry cron '0 0 2 * * ?'");
  const { scheduleInWords } = await import('../api/schedule-words.js');
  const { parseCron } = await import('../schedule/cron.js');
  const { parseInstant } = await import('../schedule/instant.js');
  const { nextFireTimes } = await import('../schedule/next-fire-times.js');
  const { checkTimeZone, hostTimeZone } = await import('../schedule/zone.js');

  const { dialect, expression, timeZone: prefixed } = parseCron(text, options.dialect);
  const timeZone = checkTimeZone(prefixed ?? options.timeZone ?? hostTimeZone());
  const after = options.after === undefined ? undefined : new Date(parseInstant(options.after));
  const times = nextFireTimes(text, { dialect, timeZone, after, count: options.count });
  const description = scheduleInWords({ taskId: '', cron: text, dialect }).en;
  show(options, { expression, description, dialect, timeZone, times }, () => {
    print(`${description} (read as ${dialect}, in ${timeZone})`);
    if (times.length === 0) note('It never fires again.');
    else print(times.map(wallClock(timeZone)).join('\n'));
  });
}
