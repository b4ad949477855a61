// The tasks of a trial, and what operators do to them meanwhile.
import { EVERY_SECOND, type TaskSpec } from './checker/evidence';
import { batches, cancels, cordons, edits, type Habit, pauses, triggers } from './operators';

export interface Workload {
  tasks: TaskSpec[];
  /** They all go on at once. */
  habits: Habit[];
}

const OVERLAPS = ['skip', 'queue', 'replace', 'allow'] as const;
const MISFIRES = ['runOnce', 'skip', 'runAll'] as const;
const ROUTINGS = ['sticky', 'roundRobin', 'random', 'leastBusy', 'first', 'last'] as const;
const backoff = { initial: 200, max: 1000 };

/** Every policy, with handlers that are slow enough to meet the next slot, and quick enough to work off a queue. */
function policyTasks(): TaskSpec[] {
  return OVERLAPS.flatMap((overlap, row) =>
    ROUTINGS.map((routing, column): TaskSpec => {
      const misfire = MISFIRES[(row + column) % MISFIRES.length];
      const queues = overlap === 'queue' || misfire === 'runAll';
      const behaviour = { spread: queues ? 300 : 1600, stubborn: column % 2 === 0, failRate: 0.1 };
      const schedule = column % 2 === 0 ? { cron: EVERY_SECOND } : { fixedRate: 1100 };
      const retries = column % 3;
      return {
        taskId: `${overlap}.${routing}.${misfire}`,
        ...schedule,
        overlap,
        routing,
        misfire,
        retries,
        backoff,
        behaviour,
      };
    }),
  );
}

const SPECIAL_TASKS: TaskSpec[] = [
  { taskId: 'shards.four', fixedRate: 2000, shards: 4, retries: 1, backoff, behaviour: { spread: 900, failRate: 0.2 } },
  { taskId: 'shards.workers', fixedRate: 1500, shards: 'workers', overlap: 'queue', behaviour: { spread: 200 } },
  { taskId: 'timeout.heeded', fixedRate: 2000, timeout: 300, retries: 1, backoff, behaviour: { spread: 600 } },
  {
    taskId: 'timeout.ignored',
    fixedRate: 1000,
    timeout: 200,
    routing: 'roundRobin',
    behaviour: { spread: 1500, stubborn: true },
  },
  { taskId: 'delay.plain', fixedDelay: 300, behaviour: { spread: 300 } },
  {
    taskId: 'delay.shards',
    fixedDelay: 500,
    shards: 3,
    retries: 1,
    backoff,
    behaviour: { spread: 500, failRate: 0.2 },
  },
  {
    taskId: 'long',
    fixedRate: 3000,
    routing: 'roundRobin',
    retries: 1,
    backoff,
    behaviour: { ms: 3000, spread: 2000 },
  },
  { taskId: 'failing', fixedRate: 3000, overlap: 'allow', retries: 2, backoff, behaviour: { failAttempts: 3 } },
  { taskId: 'paused.sticky', fixedRate: 250, overlap: 'allow' },
  {
    taskId: 'paused.spread',
    fixedRate: 500,
    routing: 'roundRobin',
    shards: 2,
    retries: 1,
    backoff,
    behaviour: { spread: 300, failRate: 0.2 },
  },
  { taskId: 'paused.delay', fixedDelay: 300, behaviour: { spread: 300 } },
  { taskId: 'edited.sticky', fixedRate: 500, overlap: 'allow' },
  { taskId: 'edited.spread', fixedRate: 1000, routing: 'random', behaviour: { spread: 300 } },
  { taskId: 'triggered.busy', fixedRate: 2000, routing: 'roundRobin', behaviour: { spread: 400 } },
  { taskId: 'triggered.shards', shards: 2, retries: 1, backoff, behaviour: { spread: 200, failRate: 0.2 } },
  { taskId: 'delayed', retries: 1, backoff, behaviour: { failRate: 0.1 } },
  { taskId: 'cancelled', overlap: 'allow', retries: 2, backoff, behaviour: { spread: 1500, failRate: 0.5 } },
];

/** A map and a reduce, joined with a second root. */
const CHAINED_TASKS: TaskSpec[] = [
  { taskId: 'chain.map', fixedRate: 2000, shards: 3, retries: 1, backoff, behaviour: { spread: 400, failRate: 0.2 } },
  { taskId: 'chain.side', fixedRate: 2000, routing: 'roundRobin' },
  { taskId: 'chain.reduce', dependsOn: ['chain.map'], retries: 1, backoff, behaviour: { spread: 200, failRate: 0.1 } },
  { taskId: 'chain.join', dependsOn: ['chain.reduce', 'chain.side'], shards: 2 },
  { taskId: 'chain.either', dependsOn: { anyOf: ['chain.map', 'chain.side'] } },
];

/** Quick tasks that fire every second, at twenty different instants. */
function bulkTasks(count: number): TaskSpec[] {
  return Array.from({ length: count }, (_, index) => ({
    taskId: `bulk.${index}`,
    fixedRate: 1000,
    startAt: new Date(Date.UTC(2020, 0, 1) + (index % 20) * 50).toISOString(),
    // Most make up every slot, so that an outage leaves a backlog to work off while the faults go on.
    overlap: index % 7 < 4 ? OVERLAPS[index % 7] : 'allow',
    misfire: index % 11 < 2 ? MISFIRES[index % 11] : 'runAll',
    retries: index % 2,
  }));
}

/** Has every feature, and `bulk` more runs a second. */
export function mixedWorkload(bulk: number): Workload {
  const named = (prefix: string): TaskSpec[] => SPECIAL_TASKS.filter(({ taskId }) => taskId.startsWith(prefix));
  return {
    tasks: [...policyTasks(), ...SPECIAL_TASKS, ...CHAINED_TASKS, ...bulkTasks(bulk)],
    habits: [
      ...named('paused').map(pauses),
      ...named('edited').map(edits),
      ...named('triggered').map(triggers),
      ...named('cancelled').map(cancels),
      ...named('delayed').map(batches),
      cordons,
    ],
  };
}
