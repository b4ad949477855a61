import type { Client, RunStatus, RunView } from '../../dist/index.js';
import { waitFor } from '../support/wait';

export const DAY = 86_400_000;

/** Waits until the task has this many runs with the status, and returns them, oldest slot and first shard first. */
export async function runsReach(client: Client, taskId: string, status: RunStatus, count = 1): Promise<RunView[]> {
  let all: RunView[] = [];
  const found = await waitFor(
    async () => {
      all = (await client.runs.list({ taskId, limit: 1000 })).items;
      const matching = all.filter((run) => run.status === status);
      return matching.length >= count && matching;
    },
    {
      message: () => `${count} ${status} of ${taskId} in ${JSON.stringify(all.map((run) => [run.status, run.reason]))}`,
    },
  );
  return found.toSorted((a, b) => a.scheduledAt.localeCompare(b.scheduledAt) || a.shard.index - b.shard.index);
}

export function dateAt(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** A zone in which it is about noon, so that no test sees the date change, and today's date there. */
export function noonZone() {
  const east = 12 - new Date().getUTCHours();
  const timeZone = east === 0 ? 'UTC' : `Etc/GMT${east > 0 ? '-' : '+'}${Math.abs(east)}`;
  return { timeZone, today: dateAt(Date.now() + east * 3_600_000) };
}
