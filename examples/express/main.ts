// A web app with a task beside its routes. It reads BELFRY_URL, BELFRY_TOKEN and PORT.
import { startWorker, task } from 'belfry';
import express from 'express';

const cleanCarts = task({ taskId: 'web.carts', fixedDelay: '2s' }, () => console.log('Removed abandoned carts'));

async function main(): Promise<void> {
  // This does not wait for a Belfry server, so the site comes up without one.
  const worker = await startWorker({ app: 'web', tasks: [cleanCarts] });

  const port = Number(process.env.PORT ?? 3000);
  const app = express();
  app.get('/health', (_request, response) => response.json({ tasks: worker.status }));
  app.listen(port, '127.0.0.1', (error) => {
    if (error) throw error;
    console.log(`See http://127.0.0.1:${port}/health`);
  });
}

void main();
