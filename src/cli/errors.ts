import { note } from './output';

/** A command fails by throwing. The message is printed, with a hint where one helps, and the exit code is 1. */
export function reportFailure(error: Error): void {
  note(`belfry: ${explain(error)}`);
  process.exitCode = 1;
}

function explain({ message, status, cause }: Error & { status?: number }): string {
  if (status === 401)
    return process.env.BELFRY_TOKEN?.trim()
      ? 'The server does not know the token in BELFRY_TOKEN. It may have been revoked, or be for another installation.'
      : 'The server does not know the token in the local credentials.json. Set BELFRY_TOKEN.';
  if (message.startsWith('Cannot reach Belfry') && (cause as NodeJS.ErrnoException).code === 'ECONNREFUSED')
    return `${message}\nStart a server with "belfry server", or set BELFRY_URL.`;
  return message;
}
