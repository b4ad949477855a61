import type { Server, ServerOptions } from './server';

export { embedded, type EmbeddedOptions } from './embedded';
export type { Server, ServerOptions };

/** Starts a server in this process, as `belfry server` does. */
export function startServer(options?: ServerOptions): Promise<Server> {
  // Loaded here, so that an app which only embeds the engine does not pay for the HTTP side.
  return (require('./server') as typeof import('./server')).startServer(options);
}
