// The checker can fail: each case spoils a clean record in one way, and exactly the promise concerned is reported.
import { expect, test } from 'vitest';
import { check } from './checker';
import type { Change, Evidence } from './checker/evidence';
import type { Run } from './history';
import type { Start } from './ledger';

const SLOTS = 'every slot is accounted for once';
const ONCE = 'an attempt starts at most once';
const EARLY = 'nothing starts early';
const CHANGES = 'an acknowledged change holds';
const OVERLAP = 'overlap rules hold';
const DEPENDANTS = 'a dependant runs once, after its parents';
const STATUS = 'status tells the truth';

const NEVER_STARTED = { workerId: null, startedAt: null, result: null, reason: 'why' };
const LOST = { status: 'lost', result: null, reason: 'why' };

function succeed(evidence: Evidence, id: string, slot: number, more: Partial<Run> = {}): void {
  const facts = { taskId: more.taskId ?? 'tick', slot, shard: 0, attempt: 1, workerId: 'a' };
  const columns = { shardTotal: 1, origin: '', stop: null, missed: null, reason: null, earlier: [] };
  evidence.runs.push({ id, ...facts, ...columns, status: 'succeeded', startedAt: slot, result: `"${id}/1"`, ...more });
  evidence.starts.push({ runId: id, ...facts, at: slot + 5, endedAt: slot + 100, outcome: 'returned' });
}

/** A task that fires every second, with the runs 1 to 5. */
function clean(): Evidence {
  const evidence: Evidence = {
    tasks: [{ taskId: 'tick', fixedRate: 1000 }],
    window: { from: 500, to: 5500 },
    starts: [],
    runs: [],
    workers: ['a', 'b'].map((id) => ({ id, endedAt: Infinity, killed: false, absences: [] })),
    changes: [],
    clockSteps: [],
  };
  for (const second of [1, 2, 3, 4, 5]) succeed(evidence, String(second), second * 1000);
  return evidence;
}

type Edit = (evidence: Evidence) => unknown;
const all =
  (...edits: Edit[]): Edit =>
  (evidence) =>
    edits.forEach((edit) => edit(evidence));
const task =
  (options: object): Edit =>
  ({ tasks }) =>
    Object.assign(tasks[0], options);
const worker =
  (facts: object): Edit =>
  ({ workers }) =>
    Object.assign(workers[0], facts);
const run =
  (id: string, columns: Partial<Run>): Edit =>
  ({ runs }) =>
    Object.assign(
      runs.find((one) => one.id === id)!,
      columns,
    );
const start =
  (id: string, facts: Partial<Start>): Edit =>
  ({ starts }) =>
    Object.assign(
      starts.find((one) => one.runId === id)!,
      facts,
    );
const noStart =
  (id: string): Edit =>
  (evidence) =>
    (evidence.starts = evidence.starts.filter((one) => one.runId !== id));
const noRecord =
  (id: string): Edit =>
  (evidence) =>
    (evidence.runs = evidence.runs.filter((one) => one.id !== id));
const noRun = (id: string): Edit => all(noStart(id), noRecord(id));
const extra =
  (slot: number, more?: Partial<Run>): Edit =>
  (evidence) =>
    succeed(evidence, `extra${evidence.runs.length}`, slot, more);
const missed = (id: string, count: number): Edit =>
  all(noStart(id), run(id, { ...NEVER_STARTED, status: 'missed', missed: count }));
const change =
  (what: Partial<Change>): Edit =>
  ({ changes }) =>
    changes.push({ taskId: 'tick', askedAt: 3400, ackedAt: 3500, ...what } as Change);
const again =
  (id: string, facts: Partial<Start>): Edit =>
  ({ starts }) =>
    starts.push({ ...starts.find((one) => one.runId === id)!, at: 5200, endedAt: 5300, ...facts });
const retried = (id: string, status: string): Edit =>
  all(
    run(id, {
      attempt: 2,
      result: `"${id}/2"`,
      earlier: [{ attempt: 1, status, workerId: 'a', startedAt: 1, reason: 'why' }],
    }),
    again(id, { attempt: 2 }),
    start(id, { outcome: 'threw' }),
  );
const longOnA = all(start('2', { endedAt: 3050 }), start('3', { workerId: 'b' }), run('3', { workerId: 'b' }));
const absent = worker({ absences: [{ from: 2050, to: 9000 }] });

const child =
  (slot: number, more?: Partial<Run>): Edit =>
  (evidence) => {
    succeed(evidence, `child${slot}${more?.origin ?? ''}`, slot, { taskId: 'child', ...more });
    const at = slot + (more?.origin ? 400 : 200);
    Object.assign(evidence.starts.at(-1)!, { at, endedAt: at + 1, inputs: { tick: [`${slot / 1000}/1`] } });
  };
const children = all(
  ({ tasks }) => tasks.push({ taskId: 'child', dependsOn: ['tick'] }),
  ...[1, 2, 3, 4, 5].map((second) => child(second * 1000)),
);

const SPOILT: [promise: string, what: string, edit: Edit][] = [
  [SLOTS, 'a slot with no run', noRun('3')],
  [SLOTS, 'the last slot with no run', noRun('5')],
  [SLOTS, 'a slot with two runs', all(task({ overlap: 'allow' }), extra(3000))],
  [SLOTS, 'a shard with no run', task({ shards: 2 })],
  [SLOTS, 'a run that is no slot', extra(3500)],
  [SLOTS, 'a missed record that covers too little', all(missed('2', 2), noRun('3'), noRun('4'))],
  [SLOTS, 'a missed record that covers a run', missed('2', 2)],
  [SLOTS, 'a slot missed under runAll', all(task({ misfire: 'runAll' }), missed('2', 1))],
  [SLOTS, 'a fixed delay that stops', task({ fixedRate: undefined, fixedDelay: 900 })],
  [SLOTS, 'no slots after a resume', all(change({ kind: 'resume' }), noRun('4'))],
  [ONCE, 'an attempt started twice', again('3', {})],
  [ONCE, 'a start with no record', again('3', { runId: 'unknown' })],
  [ONCE, 'a retry too many', retried('3', 'failed')],
  [
    ONCE,
    'a retry not made',
    all(task({ retries: 1 }), start('3', { outcome: 'threw' }), run('3', { status: 'failed' })),
  ],
  [EARLY, 'a start 2 ms early', start('3', { at: 2998 })],
  [EARLY, "a start by a host's clock", ({ clockSteps }) => clockSteps.push({ at: -9000, offset: -2000 })],
  [CHANGES, 'a slot after a pause', change({ kind: 'pause' })],
  [CHANGES, 'an old slot after an edit', all(change({ kind: 'edit', phase: 700, ackedAt: 4800 }))],
  [CHANGES, 'a trigger with no run', change({ kind: 'trigger', runIds: ['none'] })],
  [
    CHANGES,
    'a delayed run at another time',
    all(extra(3500, { origin: 'x' }), change({ kind: 'trigger', runIds: ['extra5'], at: 4500 })),
  ],
  [
    CHANGES,
    'a retry after a cancel',
    all(task({ retries: 1 }), retried('3', 'failed'), change({ kind: 'cancel', runId: '3', attempt: 1 })),
  ],
  [OVERLAP, 'two at once', longOnA],
  [OVERLAP, 'a trigger beside a slot', extra(3050, { origin: 'x' })],
  [DEPENDANTS, 'a dependant that never came', all(children, noRun('child3000'))],
  [DEPENDANTS, 'a dependant that ran twice', all(children, child(3000, { origin: 'x' }))],
  [
    DEPENDANTS,
    'a dependant of a failure',
    all(children, start('3', { outcome: 'threw' }), run('3', { status: 'failed' })),
  ],
  [DEPENDANTS, 'a dependant before its parent', all(children, start('child3000', { at: 3050 }))],
  [DEPENDANTS, 'a dependant with wrong inputs', all(children, start('child3000', { inputs: { tick: ['2/1'] } }))],
  [
    STATUS,
    'a delayed run that was missed',
    all(extra(3500, { origin: 'x', ...NEVER_STARTED, status: 'missed' }), noStart('extra5')),
  ],
  [STATUS, 'a run left running', run('3', { status: 'running' })],
  [STATUS, 'a success that never started', noStart('3')],
  [STATUS, 'a success that threw', start('3', { outcome: 'threw' })],
  [STATUS, "another run's result", run('3', { result: '"2/1"' })],
  [STATUS, 'a skipped run that started', run('3', { ...NEVER_STARTED, status: 'skipped' })],
  [STATUS, 'a skip with no reason', all(noStart('3'), run('3', { ...NEVER_STARTED, status: 'skipped', reason: null }))],
  [STATUS, 'a cancel that nobody asked for', run('3', { status: 'cancelled', reason: 'why' })],
  [STATUS, 'a run lost on a healthy worker', all(task({ retries: 1 }), retried('3', 'lost'))],
  [STATUS, 'a late result that did not replace lost', all(absent, run('3', LOST))],
];

const SOUND: [what: string, edit: Edit][] = [
  ['a clean record', all()],
  ['dependants that follow their parents', children],
  ['slots counted as missed', all(missed('2', 2), noRun('3'))],
  ['no slots after a pause', all(change({ kind: 'pause' }), noRun('4'), noRun('5'))],
  ['a retry that was owed', all(task({ retries: 1 }), retried('3', 'failed'))],
  ['a run lost with its worker', all(worker({ killed: true, endedAt: 5400 }), run('5', LOST))],
  ['a run beside that of a worker presumed dead', all(absent, longOnA)],
  ['a trigger with a key beside a slot', extra(3050, { origin: 'key:x' })],
];

function broken(edit: Edit): string[] {
  const evidence = clean();
  edit(evidence);
  return Object.keys(check(evidence));
}

test.each(SPOILT)('"%s" is broken by %s', (promise, _, edit) => expect(broken(edit)).toEqual([promise]));
test.each(SOUND)('nothing is broken by %s', (_, edit) => expect(broken(edit)).toEqual([]));
