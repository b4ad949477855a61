import { InvalidArgumentError, Option } from 'commander';

export function limitOption(fallback?: number): Option {
  return new Option('--limit <count>', 'show at most this many').argParser(parseCount).default(fallback);
}

export function parseCount(value: string): number {
  if (/^[1-9]\d{0,8}$/.test(value)) return Number(value);
  throw new InvalidArgumentError('Give a whole number, 1 or more.');
}

/** `--app a,b` and `--app a --app b` mean the same. */
export function appsOption(description: string): Option {
  return new Option('--app, --apps <apps>', description).argParser((value, earlier: string[] | undefined) => {
    const apps = value.split(',').map((app) => app.trim());
    // An unset shell variable must not come to mean every app.
    if (apps.includes('')) throw new InvalidArgumentError("An app's name is empty.");
    return [...(earlier ?? []), ...apps];
  });
}
