import type { Principal } from '../access/principal';

/** A request that cannot be met as it stands. The message is for whoever made it. */
export class Refused extends Error {
  override readonly name = 'Refused';

  constructor(
    readonly kind: 'invalid' | 'forbidden' | 'notFound' | 'conflict' | 'unavailable',
    message: string,
  ) {
    super(message);
  }
}

/** For an app that the caller has named, so that refusing it gives nothing away. */
export function noAccess({ name }: Principal, app: string): Refused {
  return new Refused('forbidden', `"${name}" has no access to the app "${app}"`);
}
