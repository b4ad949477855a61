// A user's program. The test compiles it as CommonJS and as a module, against each installed package.
import { ScheduledTask, startWorker, type TaskContext } from 'belfry';

class Billing {
  @ScheduledTask({ taskId: process.argv[2], fixedRate: '200ms' })
  send(run: TaskContext): { attempt: number } {
    return { attempt: run.attempt };
  }
}

// Compiles only if the package's types were found, and are not `any`.
export const typed: 0 extends 1 & TaskContext['attempt'] ? never : true = true;

void startWorker({ app: process.argv[2], tasks: [new Billing()] });
