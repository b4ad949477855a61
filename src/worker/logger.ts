import { monotonicClock } from './clock';

/** `console`, pino and winston all fit. Each call has one argument. */
export interface Logger {
  debug?(message: string): void;
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

const WINDOW_MS = 10_000;
const PROBLEMS_PER_WINDOW = 100;

/** Leaves out `debug`, and holds back a flood of problems, such as every task failing while a database is down. */
export function consoleLogger(): Logger {
  let windowEnd = -Infinity;
  let count = 0;
  function problem(level: 'warn' | 'error', message: string): void {
    const now = monotonicClock.now();
    if (now >= windowEnd) [windowEnd, count] = [now + WINDOW_MS, 0];
    if (++count <= PROBLEMS_PER_WINDOW) return console[level](`[belfry] ${message}`);
    if (count > PROBLEMS_PER_WINDOW + 1) return;
    console.warn(
      `[belfry] Too many problems: the next ${Math.ceil((windowEnd - now) / 1000)} s of them are not printed`,
    );
  }
  return {
    info: (message: string): void => console.info(`[belfry] ${message}`),
    warn: (message: string): void => problem('warn', message),
    error: (message: string): void => problem('error', message),
  };
}

/** A logger that throws must not cost a run its result. */
export function safeLogger(logger: Logger): Required<Logger> {
  const at =
    (level: keyof Logger) =>
    (message: string): void => {
      try {
        logger[level]?.(message);
      } catch {
        // There is nowhere left to report it.
      }
    };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
