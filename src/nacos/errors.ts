/** Nacos answered, and the answer was no. After any other error, a request may or may not have taken effect. */
export class ReplyError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

/** Something that trying again will not mend: a wrong password, missing rights, an unfit server. */
export class NacosRefusal extends Error {
  override readonly name = 'NacosRefusal';
}
