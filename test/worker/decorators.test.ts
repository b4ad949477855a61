import { createRequire } from 'node:module';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { collectTasks } from '../../dist/worker/collect.js';
import { createScratch } from '../support/scratch';
import { compileProject } from './compile';

// The project has its own copy of the SDK, so these also show that one copy finds what another decorated.
const COMMON = `
import { ScheduledTask, task, type TaskContext } from 'belfry';

export class Kinds {
  static shared = 'static';
  constructor(private own: string) {}
  @ScheduledTask({ taskId: 'private' }) private async a() { return this.own; }
  @ScheduledTask({ taskId: 'typed', params: { n: 1 } }) b(run: TaskContext<{ n: number }>) { return run.params.n; }
  @ScheduledTask({ taskId: 'typedByHandler' }) c(run: TaskContext<{ n: number }>) { return run.params.n + 1; }
  @ScheduledTask({ taskId: 'static' }) static d() { return this.shared; }
}

export class Base {
  @ScheduledTask({ taskId: 'inherited' }) a() { return this.constructor.name; }
  @ScheduledTask({ taskId: 'overridden' }) b() { return 'base'; }
  @ScheduledTask({ taskId: 'old' }) c() { return 'base'; }
}
export class Derived extends Base {
  override b() { return 'derived'; }
  @ScheduledTask({ taskId: 'new' }) @ScheduledTask({ taskId: 'new2' }) override c() { return 'derived'; }
}

export class Stacked {
  @shout @ScheduledTask({ taskId: 'inner' }) a() { return 'a'; }
  @ScheduledTask({ taskId: 'outer' }) @shout b() { return 'b'; }
  @ScheduledTask({ taskId: 'first' }) @shout @ScheduledTask({ taskId: 'second' }) c() { return 'c'; }
}

export class Statics { @ScheduledTask({ taskId: 'a' }) static a() { return this.name; } }
export class MoreStatics extends Statics {}

export function wrong() {
  class Wrong {
    // @ts-expect-error: not a handler
    @ScheduledTask({ taskId: 'a' }) a(_: string) {}
    // @ts-expect-error: not a method
    @ScheduledTask({ taskId: 'b' }) field = () => {};
  }
}
task({ taskId: 'a', params: { n: 1 } }, (run) => run.params.n.toFixed());
`;

const STANDARD = `
function shout(method: () => string, _: unknown) { return function (this: unknown) { return method.call(this) + '!'; }; }
export class Hidden {
  #own = 'base';
  @ScheduledTask({ taskId: 'hash' }) #a() { return this.#own; }
  @ScheduledTask({ taskId: 'staticHash' }) static #b() { return 'static'; }
}
export class MoreHidden extends Hidden { @ScheduledTask({ taskId: 'sameName' }) #a() { return 'derived'; } }`;

const LEGACY = `
function shout(_: object, __: string, property: PropertyDescriptor) {
  return { ...property, value(this: unknown) { return property.value.call(this) + '!'; } };
}`;

async function outcomes(...entries) {
  const { handlers } = collectTasks(entries);
  return Object.fromEntries(
    await Promise.all([...handlers].map(async ([id, handler]) => [id, await handler({ params: { n: 1 } })])),
  );
}

describe.each(['standard', 'experimental'])("tsc's %s decorators", (mode) => {
  const scratch = createScratch('decorators');
  let classes;
  beforeAll(async () => {
    const experimentalDecorators = mode === 'experimental';
    await compileProject(
      scratch.path,
      { 'tasks.ts': COMMON + (experimentalDecorators ? LEGACY : STANDARD) },
      { experimentalDecorators },
    );
    classes = createRequire(import.meta.url)(join(scratch.path, 'tasks.js'));
  });
  afterAll(() => scratch.remove());

  test('private, async, typed and static methods, bound to their owner', async () => {
    const expected = { private: 'mine', typed: 1, typedByHandler: 2, static: 'static' };
    expect(await outcomes(new classes.Kinds('mine'))).toEqual(expected);
    expect(await outcomes(classes.Kinds, Object.freeze(new classes.Kinds('mine')))).toEqual(expected);
    expect(await outcomes(classes.MoreStatics)).toEqual({ a: 'MoreStatics' });
  });

  test('an override keeps the task, a decorated override replaces it, and the base is untouched', async () => {
    expect(await outcomes(new classes.Derived())).toEqual({
      inherited: 'Derived',
      overridden: 'derived',
      new: 'derived',
      new2: 'derived',
    });
    expect(await outcomes(new classes.Base())).toEqual({ inherited: 'Base', overridden: 'base', old: 'base' });
  });

  test('other decorators apply, in either order', async () => {
    expect(await outcomes(new classes.Stacked())).toEqual({ inner: 'a!', outer: 'b!', first: 'c!', second: 'c!' });
  });

  test('mistakes are named', () => {
    expect(() => collectTasks([classes.Base])).toThrow('list an instance: new Base()');
    expect(() => collectTasks([new classes.Base(), new classes.Base()])).toThrow('declared twice');
    expect(classes.wrong).toThrow('field is not one');
  });

  if (mode === 'standard') {
    test('#private methods', async () => {
      expect(await outcomes(new classes.MoreHidden())).toEqual({
        hash: 'base',
        staticHash: 'static',
        sameName: 'derived',
      });
    });
  }
});
