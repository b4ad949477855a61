// One listener for each signal serves all of a process's workers. If the app listens too, the exit is the app's
// business; if not, the signal is raised again once every worker has drained.
import { monotonicClock } from './clock';

type Stop = () => Promise<void>;

interface Registry {
  stops: Set<Stop>;
  listener: (signal: NodeJS.Signals) => void;
  firstSignalAt: number | undefined;
}

const SIGNALS = ['SIGTERM', 'SIGINT'] as const;
/** Shared, so that two copies of the SDK do not each take the other's listener for the app's. */
const REGISTRY = Symbol.for('belfry.signals');
/** A terminal and a parent such as npm both pass on the same Ctrl-C. */
const SAME_PRESS_MS = 1000;

const shared = process as unknown as { [REGISTRY]?: Registry };

/** Returns what undoes it. */
export function stopOnSignals(stop: Stop): () => void {
  const registry = (shared[REGISTRY] ??= listen());
  registry.stops.add(stop);
  return (): void => {
    registry.stops.delete(stop);
    if (registry.stops.size === 0) unlisten(registry);
  };
}

function listen(): Registry {
  const registry: Registry = {
    stops: new Set(),
    listener: (signal: NodeJS.Signals): void => void onSignal(registry, signal),
    firstSignalAt: undefined,
  };
  // First in line, to see the app's `once` listeners before they remove themselves.
  for (const signal of SIGNALS) process.prependListener(signal, registry.listener);
  return registry;
}

function unlisten(registry: Registry): void {
  for (const signal of SIGNALS) process.off(signal, registry.listener);
  if (shared[REGISTRY] === registry) delete shared[REGISTRY];
}

async function onSignal(registry: Registry, signal: NodeJS.Signals): Promise<void> {
  const appListens = process.listenerCount(signal) > 1 + passiveListeners();
  if (registry.firstSignalAt === undefined) {
    registry.firstSignalAt = monotonicClock.now();
    await Promise.all([...registry.stops].map((stop) => stop()));
    registry.firstSignalAt = undefined;
  } else if (signal !== 'SIGINT' || monotonicClock.now() - registry.firstSignalAt < SAME_PRESS_MS) {
    return;
  }
  if (appListens) return;
  unlisten(registry);
  process.kill(process.pid, signal);
}

/** signal-exit (3 and 4), which many libraries load, listens but acts only when nobody else does. */
function passiveListeners(): number {
  const emitters: ({ count?: number } | undefined)[] = [
    Reflect.get(process, '__signal_exit_emitter__'),
    Reflect.get(globalThis, Symbol.for('signal-exit emitter')),
  ];
  return emitters.reduce((sum, emitter) => sum + (emitter?.count ?? 0), 0);
}
