// People and programs who use the API, on any server, while the faults go on.
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type Client } from '../../dist/index.js';
import type { Change, TaskSpec } from './checker/evidence';
import type { Cluster } from './cluster';
import { trueTime } from './ledger';
import { Random } from './random';

/** One round of an operator's work. It leaves its task active and its worker in service. */
export type Habit = (operator: Operator) => Promise<void>;

export class Operator {
  readonly random: Random;
  private readonly luck: Random;
  round = 0;

  constructor(
    readonly cluster: Cluster,
    readonly changes: Change[],
    seed: string,
  ) {
    this.random = new Random(seed);
    this.luck = new Random(`${seed} servers`);
  }

  /** Repeats the request until a server answers it. None is given up while it could still be acted on. */
  async ask<Reply>(request: (client: Client) => Promise<Reply>) {
    const askedAt = trueTime();
    for (;;) {
      try {
        const reply = await request(this.luck.pick(this.cluster.servers).client);
        return { reply, times: { askedAt, ackedAt: trueTime() } };
      } catch (error) {
        if (error instanceof ApiError && error.status !== 503) throw error;
        if (trueTime() - askedAt > 180_000) throw error;
        await sleep(50);
      }
    }
  }

  /** An instant in the next few seconds, on the database's clock. */
  soon(): number {
    return Math.ceil(trueTime()) + (this.cluster.clockSteps.at(-1)?.offset ?? 0) + this.random.between(0, 6000);
  }

  rest(upTo: number): Promise<void> {
    return sleep(this.random.between(0, upTo));
  }
}

/** For a request whose subject may rightly have ended meanwhile. */
const unless = (status: number) => (error: unknown) => {
  if (!(error instanceof ApiError && error.status === status)) throw error;
};

export const pauses =
  ({ taskId }: TaskSpec): Habit =>
  async (operator) => {
    for (const kind of ['pause', 'resume'] as const) {
      await operator.rest(4000);
      const { times } = await operator.ask((client) => client.tasks[kind](taskId));
      operator.changes.push({ kind, taskId, ...times });
    }
  };

/** Each edit gives the slots a new phase, so a slot shows which definition it came from. */
export const edits =
  ({ taskId, fixedRate }: TaskSpec): Habit =>
  async (operator) => {
    await operator.rest(4000);
    const phase = ((operator.round + 1) * 137) % fixedRate!;
    const startAt = new Date(Date.UTC(2020, 0, 1) + phase).toISOString();
    const { times } = await operator.ask((client) => client.tasks.patch(taskId, { startAt }));
    operator.changes.push({ kind: 'edit', taskId, phase, ...times });
  };

/** At once or delayed, with a key or without. */
export const triggers =
  ({ taskId }: TaskSpec): Habit =>
  async (operator) => {
    const { random } = operator;
    await operator.rest(1500);
    const key = random.oneIn(2) ? `round-${operator.round}` : undefined;
    const at = random.oneIn(2) ? operator.soon() : undefined;
    const trigger = { key, at: at === undefined ? undefined : new Date(at).toISOString() };
    const { reply, times } = await operator.ask((client) => client.tasks.trigger(taskId, trigger));
    operator.changes.push({ kind: 'trigger', taskId, runIds: reply.runIds, key, at, ...times });
  };

export const batches =
  ({ taskId }: TaskSpec): Habit =>
  async (operator) => {
    await operator.rest(4000);
    const delayed = Array.from({ length: 10 }, (_, index) => ({
      key: `${operator.round}-${index}`,
      at: operator.soon(),
    }));
    const items = delayed.map(({ key, at }) => ({ key, at: new Date(at).toISOString() }));
    const { reply, times } = await operator.ask((client) => client.tasks.triggerBatch(taskId, items));
    for (const [index, { runIds }] of reply.items.entries())
      operator.changes.push({ kind: 'trigger', taskId, runIds, ...delayed[index], ...times });
  };

export const cancels =
  ({ taskId }: TaskSpec): Habit =>
  async (operator) => {
    const { reply, times } = await operator.ask((client) => client.tasks.trigger(taskId));
    const [runId] = reply.runIds;
    operator.changes.push({ kind: 'trigger', taskId, runIds: [runId], ...times });
    await operator.rest(1500);
    const cancel = await operator.ask((client) => client.runs.cancel(runId)).catch(unless(409));
    if (cancel)
      operator.changes.push({ kind: 'cancel', taskId, runId, attempt: cancel.reply.attempt, ...cancel.times });
  };

export const cordons: Habit = async (operator) => {
  await operator.rest(8000);
  const { items } = (await operator.ask((client) => client.workers.list())).reply;
  if (items.length === 0) return;
  const { id } = operator.random.pick(items);
  await operator.ask((client) => client.workers.cordon(id)).catch(unless(404));
  await operator.rest(3000);
  // A worker that has been given up for dead may yet come back.
  await operator.ask((client) => client.workers.uncordon(id)).catch(unless(404));
};
