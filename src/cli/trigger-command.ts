import { type Command, Option } from 'commander';
import type { Client } from '../client/client';
import type { RunDetail, TriggerInput } from '../protocol/api';
import { connect } from './connect';
import { counted } from './format';
import { type JsonFlag, jsonOption, note, print, progress, show } from './output';
import { hasEnded, poll } from './poll';
import { printRun, printRuns } from './run-commands';

interface TriggerOptions extends JsonFlag {
  params?: string;
  delay?: string;
  at?: string;
  key?: string;
  worker?: string;
  wait?: boolean;
}

export function addTriggerCommand(program: Command): void {
  program
    .command('trigger')
    .description("run a task, now or later, and print its runs' ids")
    .argument('<taskId>')
    .option('--params <json>', "in place of the task's")
    .addOption(new Option('--delay <duration>', 'run it this much later, such as 30m').conflicts('at'))
    .option('--at <instant>', 'run it then, such as 2030-01-31T09:00:00+08:00')
    .option('--key <key>', 'the same key gives the same run')
    .option('--worker <id>', 'run it on this worker')
    .option('--wait', 'wait for the end, retries included, and fail unless it succeeds')
    .addOption(jsonOption())
    .action(trigger);
}

async function trigger(taskId: string, options: TriggerOptions): Promise<void> {
  const { params, delay, at, key, worker: workerId } = options;
  const input: TriggerInput = {
    delay,
    at,
    key,
    workerId,
    ...(params !== undefined && { params: parseParams(params) }),
  };
  const client = connect();
  const { runIds } = await client.tasks.trigger(taskId, input);
  if (!options.wait) return show(options, { runIds }, () => print(runIds.join('\n')));

  note(
    `Waiting for ${runIds.length === 1 ? `run ${runIds[0]}` : counted(runIds.length, 'run')}. Ctrl-C stops only the waiting.`,
  );
  const runs = await untilEnded(client, runIds);
  show(options, { runIds, runs }, () => (runs.length === 1 ? printRun(runs[0]!) : printRuns(runs)));
  const failed = runs.find(({ status }) => status !== 'succeeded');
  if (failed) throw new Error(`Run ${failed.id} ended as ${failed.status}. See its log with: belfry logs ${failed.id}`);
}

function parseParams(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(
      `--params is not JSON: ${(error as Error).message}\nQuote it for the shell: --params '{"day":"monday"}'`,
      {
        cause: error,
      },
    );
  }
}

async function untilEnded(client: Client, runIds: string[]): Promise<RunDetail[]> {
  const line = progress();
  const ended: RunDetail[] = [];
  try {
    return await poll(async () => {
      for (const id of runIds.slice(ended.length)) {
        const run = await client.runs.get(id);
        if (!hasEnded(run)) {
          line.update(describe(run, ended.length, runIds.length));
          return undefined;
        }
        ended.push(run);
      }
      return ended;
    });
  } finally {
    line.end();
  }
}

function describe({ status, attempt, progress: done, reason }: RunDetail, ended: number, total: number): string {
  const parts = [
    total > 1 && `shard ${ended} of ${total}`,
    status,
    attempt > 1 && `attempt ${attempt}`,
    done !== null && `${Math.floor(done * 100)}%`,
    reason,
  ];
  return parts.filter(Boolean).join(', ');
}
