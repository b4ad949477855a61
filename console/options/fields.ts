// How each kind of value is written in an input, and read back. The server does the checking.
import { fromTimeInput, toTimeInput } from '../lib/format';
import { readJson, showJson } from '../lib/json';

export interface Field {
  input: 'line' | 'lines' | 'time' | 'zone' | 'choice';
  mono?: boolean;
  /** For a choice. */
  labels?: Record<string, string>;
  show(value: unknown): string;
  /** Is never given empty text. May throw. */
  read(text: string): unknown;
}

/** Other text goes as it is, so that the server can say what is wrong with it. */
const numberOrText = (typed: string): unknown => (/^\d+(\.\d+)?$/.test(typed) ? Number(typed) : typed);

export const text: Field = { input: 'line', show: String, read: String };
export const paragraph: Field = { ...text, input: 'lines' };
export const timeZone: Field = { ...text, input: 'zone' };
export const number: Field = { ...text, read: numberOrText };
export const json: Field = { input: 'lines', mono: true, show: showJson, read: readJson };
export const instant: Field = { input: 'time', show: (value) => toTimeInput(value as string), read: fromTimeInput };

/** A bare number is sent as text and refused: whoever types 30 seldom means milliseconds. */
export const duration: Field = {
  ...text,
  show: (value) => (typeof value === 'number' ? `${value}ms` : (value as string)),
};

export const list: Field = {
  input: 'line',
  show: (value) => (value as string[]).join(', '),
  read: (typed) =>
    typed
      .split(/[,，]/)
      .map((item) => item.trim())
      .filter(Boolean),
};

export function choice(labels: Record<string, string>): Field {
  return { ...text, input: 'choice', labels };
}
