import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { PASSWORD_LENGTH } from '../protocol/access';

/** N, r and p: 32 MB for each hash. They are stored with it, so they can be raised. */
const COST = [2 ** 15, 8, 3];
const KEY_BYTES = 32;

/** Stands in for the hash of a user who does not exist, so that refusing takes as long. */
const NOBODY = format(randomBytes(16), randomBytes(KEY_BYTES));

/** One hash at a time: logins must not take the cores or the memory that firing needs. */
let queue: Promise<unknown> = Promise.resolve();

export function checkPassword(password: string): string {
  const { min, max } = PASSWORD_LENGTH;
  if (password.length < min || password.length > max) throw new Error(`A password has ${min} to ${max} characters`);
  return password;
}

export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(16);
  return format(salt, await stretch(password, salt, COST));
}

export async function verifyPassword(password: string, stored: string = NOBODY): Promise<boolean> {
  const [, cost, salt, key] = stored.split('$') as [string, string, string, string];
  const given = await stretch(password, Buffer.from(salt, 'base64url'), cost.split(',').map(Number));
  return timingSafeEqual(given, Buffer.from(key, 'base64url'));
}

function format(salt: Buffer, key: Buffer): string {
  return ['scrypt', COST.join(), salt.toString('base64url'), key.toString('base64url')].join('$');
}

function stretch(password: string, salt: Buffer, [N, r, p]: number[]): Promise<Buffer> {
  const options = { N, r, p, maxmem: 256 * N! * r! };
  const run = (): Promise<Buffer> =>
    new Promise((resolve, reject) => {
      // Keyboards and input methods spell the same character in different ways.
      scrypt(password.normalize('NFKC'), salt, KEY_BYTES, options, (error, key) =>
        error ? reject(error) : resolve(key),
      );
    });
  return (queue = queue.then(run, run));
}
