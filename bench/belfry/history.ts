import { sleepUntil } from '../harness/clock.js';
import { query } from '../harness/databases.js';
import type { Window } from '../harness/plan.js';

/** Results keep up when all of them are in the database this long after the last slot. */
const RECORDED_WITHIN_MS = 2000;

/** Checks that the window holds exactly `runs` runs, each succeeded with the result that its handler returned. */
export async function auditHistory(database: string, window: Window, runs: number, last: number): Promise<string[]> {
  await sleepUntil(last + RECORDED_WITHIN_MS);
  // concat() is the one way of turning a value into text that all three databases share.
  const groups = await query<{ status: string; runs: string | number; answered: string | number }>(
    database,
    `select status, count(*) as runs, count(case when concat(result, '') = concat(slot, '') then 1 end) as answered
     from belfry_runs where slot >= ${window.from} and slot < ${window.until} group by status`,
  );
  const faults: string[] = [];
  let stored = 0;
  for (const group of groups) {
    stored += Number(group.runs);
    const unanswered = Number(group.runs) - Number(group.answered);
    if (group.status !== 'succeeded') faults.push(`${group.runs} recorded as ${group.status}`);
    else if (unanswered > 0) faults.push(`${unanswered} recorded without their result`);
  }
  if (stored !== runs) faults.push(`${stored} recorded in place of ${runs}`);
  return faults;
}
