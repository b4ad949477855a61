import { now } from '../harness/clock.js';
import { Ledger, type Starts } from '../harness/ledger.js';
import { serve } from '../harness/remote.js';
import { APP, loadSdk, type TaskContext } from './sdk.js';

const { startWorker, task } = loadSdk();
const ledger = new Ledger();

const methods = {
  /** The parent's result is the time of its end, which the dependant finds in its inputs. */
  async start(server: string, token: string): Promise<void> {
    const tasks = [
      task({ taskId: 'parent' }, now),
      task({ taskId: 'dependant', dependsOn: ['parent'] }, (run: TaskContext) => {
        const started = now();
        ledger.record(0, run.inputs.parent![0] as number, started);
      }),
    ];
    await (
      await startWorker({ app: APP, server, token, tasks })
    ).ready;
  },
  drain: (): Starts[] => ledger.drain(),
};

export type ChainMethods = typeof methods;
serve(methods);
