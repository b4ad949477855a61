// An XXL-JOB job, under the names that its admin endpoints use. Text that is absent is empty.

export interface Job {
  id: number;
  jobGroup: number;
  jobDesc: string;
  author: string;
  alarmEmail: string;
  scheduleType: string;
  scheduleConf: string;
  misfireStrategy: string;
  executorRouteStrategy: string;
  executorHandler: string;
  executorParam: string;
  executorBlockStrategy: string;
  executorTimeout: number;
  executorFailRetryCount: number;
  glueType: string;
  glueSource: string;
  childJobId: string;
  /** 1 while it is started. */
  triggerStatus: number;
  triggerNextTime: number;
}

/** Every imported task bears it. */
export const TAG = 'xxl-job';

export function taskIdOf(jobId: number): string {
  return `xxl-job.${jobId}`;
}

/** A task has a schedule or parents, so a job with both is two tasks. This one follows the parents. */
export function twinIdOf(jobId: number): string {
  return `${taskIdOf(jobId)}.child`;
}

/** The job that a task or its twin stands for. */
export function jobIdOf(taskId: string): number | undefined {
  const digits = /^xxl-job\.(\d{1,10})(\.child)?$/.exec(taskId)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** A list as people type it into XXL-JOB's forms. */
export function splitList(text: string): string[] {
  return [...new Set(text.split(/[\s,;，；、]+/).filter(Boolean))];
}
