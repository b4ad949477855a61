import { kindOf, show } from './check-values';
import { LIMITS } from './limits';

/** No byte that a walk counts stands for more in the text. The worst is a long number, with its comma and an empty key. */
const MOST_PER_COUNTED_BYTE = 32;

/**
 * The JSON text of a value that JSON carries exactly. Anything else is refused by its path, which starts with `what`.
 * A property whose value is `undefined` counts as absent.
 */
export function checkJson(value: unknown, limitBytes: number, what: string): string {
  const walk = new Walk(value, limitBytes, what);
  const text = JSON.stringify(value);
  if (!walk.surelyFits) walk.checkSize(Buffer.byteLength(text));
  return text;
}

/** As `checkJson`, for a caller that has no use for the text. */
export function assertJson(value: unknown, limitBytes: number, what: string): void {
  const walk = new Walk(value, limitBytes, what);
  if (!walk.surelyFits) walk.checkSize(Buffer.byteLength(JSON.stringify(value)));
}

/** A class, as a batch checks thousands of small values, and closures for each would cost more than the checks. */
class Walk {
  /** A lower bound on the size, so that a huge value is refused before it is read to its end. */
  private bytes = 0;

  constructor(
    value: unknown,
    private readonly limitBytes: number,
    private readonly what: string,
  ) {
    this.visit(value, undefined);
  }

  get surelyFits(): boolean {
    return this.bytes * MOST_PER_COUNTED_BYTE <= this.limitBytes;
  }

  checkSize(size: number): void {
    if (size <= this.limitBytes) return;
    const { what, limitBytes } = this;
    throw new Error(`${what} is over the limit of ${limitBytes} bytes of JSON; store the data and pass its key`);
  }

  private visit(item: unknown, at: Step | undefined): void {
    this.checkSize((this.bytes += typeof item === 'string' ? item.length + 2 : 1));
    const problem = problemWith(item);
    if (problem) this.refuse(at, problem);
    if (typeof item !== 'object' || item === null) return;
    let depth = 1;
    for (let step = at; step; step = step.before, depth++) {
      if (step.parent === item) this.refuse(at, 'refers to an object that contains it, and JSON cannot carry a cycle');
    }
    if (depth > LIMITS.jsonDepth) this.refuse(at, `is nested more than ${LIMITS.jsonDepth} deep; flatten it`);
    if (Array.isArray(item)) {
      for (let key = 0; key < item.length; key++) this.visit(item[key], { parent: item, key, before: at });
      return;
    }
    for (const key of Object.keys(item)) {
      const child = (item as Record<string, unknown>)[key];
      if (child === undefined) continue;
      this.bytes += key.length;
      this.visit(child, { parent: item, key, before: at });
    }
  }

  private refuse(at: Step | undefined, problem: string): never {
    const path: string[] = [];
    for (let step = at; step; step = step.before) path.unshift(pathStep(step.key));
    throw new Error(`${this.what}${path.slice(0, 12).join('')} ${problem}`);
  }
}

/** The last step of a path into a value. */
interface Step {
  parent: object;
  key: string | number;
  before: Step | undefined;
}

function problemWith(value: unknown): string | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined;
  if (value === undefined) return 'is undefined, which JSON cannot carry; use null';
  if (typeof value === 'bigint') return 'is a BigInt, which JSON cannot carry; pass it as a string';
  if (typeof value === 'number') {
    if (!Number.isFinite(value)) return `is ${value}, which JSON cannot carry; use null or a string`;
    if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return undefined;
    return 'is a number beyond 2^53, which loses digits; pass it as a string';
  }
  const kind = kindOf(value);
  if (kind === 'Date') return 'is a Date, which would arrive as a string; pass date.toISOString()';
  if (kind !== 'Object' && kind !== 'Array') return `is a ${kind}, which JSON cannot carry; use plain data`;
  if (typeof (value as { toJSON?: unknown }).toJSON !== 'function') return undefined;
  return 'has a toJSON method, so it would arrive as something else; pass what that returns';
}

function pathStep(key: string | number): string {
  return typeof key === 'string' && /^[a-z_$][\w$]{0,64}$/i.test(key) ? `.${key}` : `[${show(key)}]`;
}
