import { once } from 'node:events';
import { createServer } from 'node:http';
import { now } from '../harness/clock.js';
import { Ledger, type Starts } from '../harness/ledger.js';
import { serve } from '../harness/remote.js';

// A plain Node service that receives HTTP tasks. Like a worker's handler, it answers with its slot.
const ledger = new Ledger();
const server = createServer(({ headers }, response) => {
  const started = now();
  const slot = Date.parse(headers['belfry-scheduled-at'] as string);
  ledger.record(Number(headers['belfry-task-id']!.slice(1)), slot, started);
  response.setHeader('content-type', 'application/json').end(String(slot));
});

const methods = {
  listen: (port: number): Promise<unknown> => once(server.listen(port, '127.0.0.1'), 'listening'),
  drain: (): Starts[] => ledger.drain(),
};

export type ReceiverMethods = typeof methods;
serve(methods);
