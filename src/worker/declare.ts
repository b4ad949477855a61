import type { TaskOptions } from '../task/options';
import type { TaskContext, TaskHandler } from './context';

// Registered symbols, so that a class decorated through `belfry-worker` is found by `belfry`.
// Decorator metadata is no use here: Node 20 has none in tsc's output.
const METHODS = Symbol.for('belfry.methods');
const IS_TASK = Symbol.for('belfry.task');

/** What `task()` returns. */
export interface DeclaredTask<Params = unknown> {
  readonly options: TaskOptions<Params>;
  handler(this: void, run: TaskContext<Params>): unknown;
}

interface DecoratedMethod {
  options: TaskOptions;
  name: string | symbol;
  isPrivate: boolean;
  /** Decorators on one method of one class have at least one of these in common. */
  site: unknown[];
  /** The method as it is at last, after other decorators and overrides. */
  get(this: void, target: object): unknown;
}

// Declared as a method, whose parameter is compared both ways: the handler may name the type of its params.
type Method<Params> = { handle(run: TaskContext<Params>): unknown }['handle'];

export interface TaskDecorator<Params> {
  <This>(method: Method<Params>, context: ClassMethodDecoratorContext<This>): void;
  <Handler extends Method<Params>>(
    target: object,
    name: string | symbol,
    property: TypedPropertyDescriptor<Handler>,
  ): void;
}

/** Declares a task without a class. */
export function task<Params = unknown>(
  options: TaskOptions<Params>,
  handler: TaskHandler<Params>,
): DeclaredTask<Params> {
  const declared = { [IS_TASK]: true, options, handler };
  return declared;
}

/** Makes a method a task's handler. Works as a standard decorator and under `experimentalDecorators`. */
export function ScheduledTask<Params = unknown>(options: TaskOptions<Params>): TaskDecorator<Params> {
  return (target: object, context: unknown, property?: PropertyDescriptor): void => {
    if (typeof context !== 'object') {
      const name = context as string | symbol;
      if (typeof property?.value !== 'function') throw notAMethod(name);
      const get = (object: object): unknown => Reflect.get(object, name);
      return record(target, { options, name, isPrivate: false, site: [target], get });
    }
    const standard = context as ClassMethodDecoratorContext<object>;
    const { name, private: isPrivate } = standard;
    if (standard.kind !== 'method') throw notAMethod(name);
    const get = Reflect.get(standard.access, 'get') as DecoratedMethod['get'];
    const method = { options, name, isPrivate, site: [target, get], get };
    standard.addInitializer(function (this: object): void {
      record(this, method);
    });
  };
}

export function isDeclaredTask(value: object): value is DeclaredTask {
  return Object.hasOwn(value, IS_TASK);
}

/**
 * The tasks among an instance's methods, or a class's static ones, bound to it.
 * An override keeps the inherited task, unless it is decorated itself: then it replaces it.
 */
export function decoratedTasks(target: object): DeclaredTask[] {
  const chain: object[] = [];
  for (let link: object | null = target; link; link = Object.getPrototypeOf(link)) chain.unshift(link);
  const found = chain.flatMap((holder) => ownMethods(holder).map((method) => ({ holder, method })));
  const latest = new Map(found.map(({ method }) => [method.name, method]));

  function isReplaced({ name, isPrivate, site }: DecoratedMethod): boolean {
    if (isPrivate || site.some((mark) => latest.get(name)!.site.includes(mark))) return false;
    return chain.filter((link) => Object.hasOwn(link, name)).length > 1;
  }

  return found
    .filter(({ method }) => !isReplaced(method))
    .map(({ holder, method }) => {
      // A static #method exists only on the class that declares it.
      const self = method.isPrivate ? holder : target;
      return task(method.options, (method.get(self) as TaskHandler).bind(self));
    });
}

function ownMethods(holder: object): DecoratedMethod[] {
  return Object.getOwnPropertyDescriptor(holder, METHODS)?.value ?? [];
}

function record(holder: object, method: DecoratedMethod): void {
  if (!Object.hasOwn(holder, METHODS)) Object.defineProperty(holder, METHODS, { value: [], configurable: true });
  ownMethods(holder).push(method);
}

function notAMethod(name: string | symbol | undefined): Error {
  return new TypeError(`@ScheduledTask goes on a method, and ${String(name ?? 'a class')} is not one`);
}
