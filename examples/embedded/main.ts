// An app with no Belfry server: its instances agree through the database in DATABASE_URL.
import { startWorker, task } from 'belfry';
import { embedded } from 'belfry/server';

const report = task({ taskId: 'reports.sales', fixedRate: '2s' }, (run) => {
  console.log(`Wrote the sales report of ${run.scheduledAt.toISOString()}`);
});

void startWorker({
  app: 'reports',
  coordinator: embedded({ database: process.env.DATABASE_URL ?? 'sqlite:belfry-data/reports.db' }),
  tasks: [report],
});
