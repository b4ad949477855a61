// An app with no Belfry server and no database: its instances agree through the Nacos at NACOS_ADDRESS.
// Start it twice and the shards spread; stop the leader and the other takes over.
import { ScheduledTask, startWorker, type TaskContext } from 'belfry';
import { nacos } from 'belfry/nacos';

class Orders {
  @ScheduledTask({ taskId: 'orders.expire', cron: '*/2 * * * * *' })
  expire(run: TaskContext): void {
    console.log(`Expired the orders unpaid at ${run.scheduledAt.toISOString()}`);
  }

  @ScheduledTask({ taskId: 'orders.index', fixedRate: '2s', shards: 2 })
  index(run: TaskContext): void {
    console.log(`Indexed part ${run.shard.index + 1} of ${run.shard.total}`);
  }
}

async function main(): Promise<void> {
  const worker = await startWorker({
    app: 'orders',
    coordinator: nacos({ address: process.env.NACOS_ADDRESS ?? '127.0.0.1:8848' }),
    tasks: [new Orders()],
  });
  worker.on('leader', (isLeader) => console.log(isLeader ? 'This instance leads' : 'This instance no longer leads'));
}

void main();
