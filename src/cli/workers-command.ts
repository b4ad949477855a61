import type { Command } from 'commander';
import type { WorkerView } from '../protocol/api';
import { collect, connect } from './connect';
import { localTime } from './format';
import { type Column, type JsonFlag, jsonOption, printTable, show } from './output';

const COLUMNS: Column<WorkerView>[] = [
  ['WORKER', (worker) => worker.id],
  ['APP', (worker) => worker.app],
  ['STATUS', ({ status, canary }) => (canary ? `${status}, canary` : status)],
  ['RUNNING', ({ running, concurrency }) => (concurrency === null ? running : `${running}/${concurrency}`)],
  ['VERSION', (worker) => worker.version],
  ['JOINED', (worker) => localTime(worker.joinedAt)],
  [
    'LABELS',
    ({ labels }) =>
      Object.entries(labels)
        .map((pair) => pair.join('='))
        .join(),
  ],
];

export function addWorkersCommand(program: Command): void {
  const workers = program.command('workers').description('list, cordon and uncordon workers');
  workers
    .command('list', { isDefault: true })
    .description('list live workers, oldest first')
    .option('--app <app>', "only this app's workers")
    .addOption(jsonOption())
    .action(async (options: JsonFlag & { app?: string }) => {
      const client = connect();
      const page = await collect((query) => client.workers.list({ ...query, app: options.app }));
      show(options, page, () => printWorkers(page.items));
    });

  for (const [action, description] of [
    ['cordon', 'give a worker no new runs; those it has started go on'],
    ['uncordon', 'give a worker runs again'],
  ] as const) {
    workers
      .command(action)
      .description(description)
      .argument('<workerId>')
      .addOption(jsonOption())
      .action(async (id: string, options: JsonFlag) => {
        const worker = await connect().workers[action](id);
        show(options, worker, () => printWorkers([worker]));
      });
  }
}

function printWorkers(workers: WorkerView[]): void {
  printTable(workers, COLUMNS, 'No worker is connected. An app connects by calling startWorker().');
}
