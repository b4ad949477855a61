const HIDDEN = '[hidden]';

const SECRET_NAME = /passw(or)?d|passphrase|secret|token|credential|authorization|cookie|(api|access|private).?key/i;
const URL_START = /^[a-z][a-z\d+.:-]{1,30}:\/\//i;

/**
 * A replacer for `JSON.stringify` that hides fields named like secrets, the values of headers, and the user and query
 * of URLs.
 */
export function redact(name: string, value: unknown): unknown {
  if (value === null || value === undefined || typeof value === 'boolean') return value;
  if (SECRET_NAME.test(name)) return HIDDEN;
  if (name === 'headers' && typeof value === 'object')
    return Object.fromEntries(Object.keys(value).map((header) => [header, HIDDEN]));
  if (typeof value !== 'string' || !URL_START.test(value)) return value;
  return value.replace(/^([^/]*\/\/)[^/?]*@/, `$1${HIDDEN}@`).replace(/\?.*/s, `?${HIDDEN}`);
}
