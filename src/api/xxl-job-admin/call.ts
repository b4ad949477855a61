import type { Principal } from '../../access/principal';
import type { Engine } from '../../engine/engine';
import type { UserRole } from '../../protocol/access';
import type { Form } from './form';

export interface Call {
  engine: Engine;
  by: Principal;
  form: Form;
  /** The caller logged in as releases from 3.2 do. */
  newLogin: boolean;
}

/** The handler returns what goes in the reply. */
export type Endpoints = Record<string, [least: UserRole, handle: (call: Call) => Promise<object>]>;

export const DONE = { code: 200, msg: null };

/** Releases up to 3.2 call the payload `content`, and later ones `data`. */
export function payload(value: unknown): object {
  return { ...DONE, content: value, data: value };
}

/** Its shape goes by the names of the paging parameters, or else by the login. */
export function page<Item>(
  { form, newLogin }: Call,
  items: Item[],
  view: (items: Item[]) => Promise<object[]> | object[],
): Promise<object> {
  const start = Math.max(0, form.integer(['start', 'offset'], 0));
  const rows = view(items.slice(start, start + Math.max(0, form.integer(['length', 'pagesize'], 10))));
  const isNew = form.has('offset', 'pagesize') || (newLogin && !form.has('start', 'length'));
  const total = items.length;
  return Promise.resolve(rows).then((data) =>
    isNew ? { ...DONE, data: { data, total } } : { recordsTotal: total, recordsFiltered: total, data },
  );
}

/** XXL-JOB's filters are SQL's LIKE, which on MySQL ignores case. */
export function matches(text: string, part: string): boolean {
  return text.toLowerCase().includes(part.toLowerCase());
}
