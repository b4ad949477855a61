/** A request that cannot be met as it stands. The message is for whoever made it. */
export class Refused extends Error {
  override readonly name = 'Refused';

  constructor(
    readonly kind: 'invalid' | 'notFound' | 'conflict' | 'unavailable',
    message: string,
  ) {
    super(message);
  }
}
