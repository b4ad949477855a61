export const FINAL_STATUSES = [
  'succeeded',
  'failed',
  'timedOut',
  'cancelled',
  'lost',
  'skipped',
  'missed',
  'shadowed',
] as const;
export const RUN_STATUSES = ['pending', 'running', ...FINAL_STATUSES] as const;

export type FinalStatus = (typeof FINAL_STATUSES)[number];
export type RunStatus = (typeof RUN_STATUSES)[number];

/** Why a run exists. A `delayed` run is a trigger for later. */
export const CAUSES = ['schedule', 'trigger', 'delayed', 'dependency', 'backfill'] as const;
export type Cause = (typeof CAUSES)[number];
