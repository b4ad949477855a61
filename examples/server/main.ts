// An app whose tasks are fired by a Belfry server. It reads BELFRY_URL and BELFRY_TOKEN.
import { ScheduledTask, startWorker, task, type TaskContext } from 'belfry';

function show(run: TaskContext, text: string): void {
  const lateness = Date.now() - run.scheduledAt.getTime();
  console.log(`${run.scheduledAt.toISOString()}  ${run.taskId}  ${text} (${lateness} ms after its due time)`);
}

class Shop {
  private invoices = 0;

  @ScheduledTask({ taskId: 'shop.invoices', name: 'Send invoices', cron: '*/5 * * * * *', retries: 3 })
  async sendInvoices(run: TaskContext): Promise<{ sent: number }> {
    show(run, `sent invoice ${++this.invoices}`);
    // What a handler returns is kept with its run.
    return { sent: 1 };
  }
}

const checkStock = task({ taskId: 'shop.stock', fixedRate: '2s' }, (run) => show(run, 'checked the stock'));

async function main(): Promise<void> {
  const worker = await startWorker({ app: 'shop', tasks: [new Shop(), checkStock] });
  await worker.ready;
}

void main();
