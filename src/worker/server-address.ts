import { optionError, type WorkerOptions } from './options';

const DEFAULT_SERVER = 'http://127.0.0.1:7300';

/** Where a worker or a client finds Belfry: by its options, or else by the environment. */
export function serverAddress(options: Pick<WorkerOptions, 'server' | 'token'>): { servers: string[]; token: string } {
  return {
    servers: serverUrls(options.server ?? (process.env.BELFRY_URL?.trim() || DEFAULT_SERVER)),
    token: checkToken(options.token ?? process.env.BELFRY_TOKEN),
  };
}

/** Each as http(s), with any path prefix and no final slash. */
function serverUrls(given: string | readonly string[]): string[] {
  const texts = [given].flat().flatMap((list) => list.split(',').map((text) => text.trim()));
  const urls = texts.filter(Boolean).map((text) => {
    // The text may hold a password, so it is not repeated.
    if (/[@?#]/.test(text)) throw serverError('a URL cannot have a user, password or query; pass the token as "token"');
    if (!/^(http|ws)s?:\/\//i.test(text) || !URL.canParse(text)) {
      throw serverError(`"${text}" is not an http(s) or ws(s) URL such as ${DEFAULT_SERVER}`);
    }
    return new URL(text).href.replace(/^ws/, 'http').replace(/\/+$/, '');
  });
  if (urls.length === 0) throw serverError(`is empty; give a URL such as ${DEFAULT_SERVER}`);
  return urls;
}

function serverError(problem: string): Error {
  return optionError('server', `${problem} (its default is BELFRY_URL)`);
}

function checkToken(given: string | undefined): string {
  const token = given?.trim();
  if (!token) {
    throw optionError(
      'token',
      'is missing; pass it or set BELFRY_TOKEN. A server says where its token is when it starts',
    );
  }
  if (/[^ -~]/.test(token)) throw optionError('token', 'has a line break or a character outside ASCII; copy it again');
  return token;
}
