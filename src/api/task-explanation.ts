// What a person needs in order to read a task, and a program does not.
import { z } from 'zod';
import type { Engine } from '../engine/engine';
import type { TaskExplanation, TaskView } from '../protocol/api';
import type { StoredTask } from '../store/tasks';
import { hideSecrets } from '../task/hosted';
import type { Definition } from '../task/options';
import { scheduleInWords } from './schedule-words';

export const explainFlag = z.stringbool().optional().describe('Add the schedule in words, and what overrides displace');

export const explanationSchema: z.ZodType<TaskExplanation> = z.object({
  schedule: z.object({ en: z.string(), 'zh-CN': z.string() }),
  timeZone: z.string(),
  overridden: z.record(z.string(), z.unknown()),
});

export function explained(engine: Engine, view: TaskView, task: StoredTask): TaskView {
  const declared = Object.entries(hideSecrets(JSON.parse(task.definition) as Definition));
  const overridden = Object.fromEntries(declared.filter(([name]) => name in view.overrides || !(name in view)));
  return {
    ...view,
    explanation: { schedule: scheduleInWords(view), timeZone: view.timeZone ?? engine.timeZone, overridden },
  };
}
