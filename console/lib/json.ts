import { common } from '../ui/words';

export function showJson(value: unknown): string {
  return value === undefined ? '' : JSON.stringify(value, null, 2);
}

/** Refuses a whole number that parsing would round, such as a 64-bit id typed without quotes. */
export function readJson(text: string): unknown {
  return JSON.parse(text, (_, value: unknown) => {
    if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new Error(common.numberTooLarge);
    return value;
  });
}
