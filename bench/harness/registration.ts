import { timed } from './clock.js';
import { indexes } from './plan.js';
import { quantile } from './tally.js';

export interface Registration {
  oneMs: number;
  allMs: number;
}

const SINGLES = 300;

/** The median time to register a task by itself. These tasks are numbered from `first`. */
export async function timeSingles(first: number, register: (task: number) => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (const index of indexes(SINGLES)) times.push(await timed(() => register(first + index)));
  return quantile(times, 0.5);
}

/** Times single registrations, and then `tasks` more in one call. */
export async function timeRegistration(
  tasks: number,
  register: (tasks: number[]) => Promise<unknown>,
): Promise<Registration> {
  const oneMs = await timeSingles(tasks, (task) => register([task]));
  return { oneMs, allMs: await timed(() => register(indexes(tasks))) };
}
