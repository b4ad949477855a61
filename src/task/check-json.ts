import { kindOf, show } from './check-values';
import { LIMITS } from './limits';

/**
 * The JSON text of a value that JSON carries exactly. Anything else is refused by its path, which starts with `what`.
 * A property whose value is `undefined` counts as absent.
 */
export function checkJson(value: unknown, limitBytes: number, what: string): string {
  const path: (string | number)[] = [];
  const ancestors: unknown[] = [];
  // A lower bound on the size, so that a huge value is refused before it is read to its end.
  let bytes = 0;

  function refuse(problem: string): never {
    throw new Error(`${what}${path.slice(0, 12).map(pathStep).join('')} ${problem}`);
  }

  function checkSize(size: number): void {
    if (size <= limitBytes) return;
    throw new Error(`${what} is over the limit of ${limitBytes} bytes of JSON; store the data and pass its key`);
  }

  function visit(item: unknown): void {
    checkSize((bytes += typeof item === 'string' ? item.length + 2 : 1));
    const problem = problemWith(item);
    if (problem) refuse(problem);
    if (typeof item !== 'object' || item === null) return;
    if (ancestors.includes(item)) refuse('refers to an object that contains it, and JSON cannot carry a cycle');
    if (ancestors.push(item) > LIMITS.jsonDepth) refuse(`is nested more than ${LIMITS.jsonDepth} deep; flatten it`);
    for (const [key, child] of Array.isArray(item) ? item.entries() : Object.entries(item)) {
      if (typeof key === 'string' && child === undefined) continue;
      if (typeof key === 'string') bytes += key.length;
      path.push(key);
      visit(child);
      path.pop();
    }
    ancestors.pop();
  }

  visit(value);
  const text = JSON.stringify(value);
  checkSize(Buffer.byteLength(text));
  return text;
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
