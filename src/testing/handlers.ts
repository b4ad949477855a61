import { AsyncLocalStorage } from 'node:async_hooks';
import * as timers from 'node:timers';
import type { TaskContext, TaskHandler } from '../worker/context';

// Taken at load: a test framework may fake them later.
const { setImmediate, setTimeout, clearTimeout } = timers;

interface Call {
  /** How many of the fake clock's sleeps it is in. */
  sleeps: number;
}

/** Knows which handlers are doing real work, so that fake time can stand still for them. */
export class HandlerWatch {
  private readonly current = new AsyncLocalStorage<Call>();
  private readonly going = new Set<Call>();
  private readonly working = new Set<Call>();
  private idle: (() => void) | undefined;

  constructor(private readonly patienceMs: number) {}

  wrap(handler: TaskHandler): TaskHandler {
    return async (run: TaskContext): Promise<unknown> => {
      const call = { sleeps: 0 };
      this.going.add(call);
      this.working.add(call);
      // An aborted handler gets a new chance to end in real time.
      run.signal.addEventListener('abort', () => this.awake(call));
      try {
        return await this.current.run(call, handler, run);
      } finally {
        this.going.delete(call);
        this.rest(call);
      }
    };
  }

  /** Marks the calling handler as asleep. Returns what wakes it. */
  sleep(): () => void {
    const call = this.current.getStore();
    if (!call) return (): void => {};
    call.sleeps++;
    this.rest(call);
    return (): void => {
      call.sleeps--;
      this.awake(call);
    };
  }

  /** Resolves when each handler has ended, is asleep, or has used up its patience and counts as hanging. */
  async settle(): Promise<void> {
    await new Promise((resolve) => setImmediate(resolve));
    while (this.working.size > 0) {
      const timer = setTimeout(() => this.working.forEach((call) => this.rest(call)), this.patienceMs);
      await new Promise<void>((resolve) => (this.idle = resolve));
      clearTimeout(timer);
      await new Promise((resolve) => setImmediate(resolve));
    }
  }

  private awake(call: Call): void {
    if (call.sleeps === 0 && this.going.has(call)) this.working.add(call);
  }

  private rest(call: Call): void {
    this.working.delete(call);
    if (this.working.size === 0) this.idle?.();
  }
}
