// A task as it stands in the form: text, until it is saved.
import type { TaskView } from '../../src/protocol/api';
import { OPTION_NAMES, type OptionName, OPTIONS, SCHEDULE_KINDS, type ScheduleKind } from './table';
import { t } from './words';

export interface Draft {
  kind: ScheduleKind;
  /** Only what has been typed. Every other option keeps the task's exact value. */
  edits: Partial<Record<OptionName, string>>;
}

export type Values = Partial<Record<OptionName, unknown>>;

export function kindOf(task: Values): ScheduleKind {
  return SCHEDULE_KINDS.find((kind) => task[kind] !== undefined) ?? 'none';
}

/** An override can replace one timing by another, but cannot take away a timing or the tasks depended on. */
export function mayBecome(task: TaskView | undefined, kind: ScheduleKind): boolean {
  if (task?.source !== 'code') return true;
  const timed = (one: ScheduleKind): boolean => one !== 'none' && one !== 'dependsOn';
  return kind === kindOf(task) || kindOf(task) === 'none' || (timed(kind) && timed(kindOf(task)));
}

export function textOf(name: OptionName, task: TaskView | undefined, { edits }: Draft): string {
  return edits[name] ?? (task?.[name] === undefined ? '' : OPTIONS[name].field.show(task[name]));
}

/** Whether the form shows the option. */
export function applies(name: OptionName, task: TaskView | undefined, { kind }: Draft): boolean {
  const { kinds, only } = OPTIONS[name];
  if (only === 'newTasks' ? task : only === 'apiTasks' && task?.source === 'code') return false;
  return !kinds || kinds.includes(kind) || (task?.[name] !== undefined && kind === kindOf(task));
}

/** The options as they would be once saved. Throws, naming the option, on text that cannot be read. */
export function valuesOf(task: TaskView | undefined, draft: Draft, names: OptionName[] = OPTION_NAMES): Values {
  const read = (name: OptionName): unknown => {
    const typed = draft.edits[name]?.trim();
    if (typed === undefined) return task?.[name];
    try {
      return typed === '' ? undefined : OPTIONS[name].field.read(typed);
    } catch (error) {
      throw new Error(`${t.labels[name]}: ${(error as Error).message}`, { cause: error });
    }
  };
  return Object.fromEntries(names.filter((name) => applies(name, task, draft)).map((name) => [name, read(name)]));
}

/** The overrides to set, and with null to clear, so that a task defined in code comes to have these values. */
export function patchOf(task: TaskView, draft: Draft): Values {
  const values = valuesOf(task, draft);
  const changed = OPTION_NAMES.filter((name) => JSON.stringify(values[name]) !== JSON.stringify(task[name]));
  const stuck = changed.find((name) => name in values && values[name] === undefined && !(name in task.overrides));
  if (stuck) throw new Error(t.cannotRemove(t.labels[stuck]));
  return Object.fromEntries(changed.map((name) => [name, values[name] ?? null]));
}
