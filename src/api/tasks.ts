import { z } from 'zod';
import type { Engine } from '../engine/engine';
import { Refused } from '../engine/errors';
import { type Trigger, triggerTask } from '../engine/run-commands';
import { deleteTask, noSuchTask, overrideTask, putTask, setTaskState } from '../engine/task-commands';
import { parseDuration } from '../schedule/duration';
import { parseInstant } from '../schedule/instant';
import { listTasks, readTasks } from '../store/tasks';
import { checkAppName, checkDefinition, checkJson } from '../task/check';
import { checkName, isRecord } from '../task/check-values';
import { LIMITS } from '../task/limits';
import { checked } from './problems';
import { duration, instant, otherwise, pageOf, pageQuery, readCursor, type Routes, text, toPage } from './schemas';
import { optionShapes, taskSchema, taskState, taskView } from './task-view';

const tags = ['tasks'];
const params = z.object({ taskId: text });
const response = { 200: taskSchema, ...otherwise };

/** Leaves the body to `checkDefinition`, and the path to `params`. */
const bodyUnchecked = {
  validatorCompiler:
    ({ httpPart }: { httpPart?: string }) =>
    (value: unknown): { value: unknown } | { error: Error } => {
      const valid = httpPart === 'body' ? isRecord(value) : params.safeParse(value).success;
      return valid
        ? { value }
        : { error: new Error(httpPart === 'body' ? 'The body must be a JSON object' : 'That cannot be a task id') };
    },
};

const triggerBody = z.strictObject({
  params: z.unknown().optional(),
  delay: duration.optional(),
  at: instant.optional(),
  key: z.string().optional(),
  workerId: text.optional(),
});

export function taskRoutes(api: Routes, engine: Engine): void {
  const { reading } = engine.database;

  const querystring = z.strictObject({
    app: text.optional(),
    state: taskState.optional(),
    q: text.optional(),
    ...pageQuery,
  });
  api.get(
    '/tasks',
    {
      schema: { tags, summary: 'List tasks, by id', querystring, response: { 200: pageOf(taskSchema), ...otherwise } },
    },
    async ({ query }) => {
      const { limit, cursor, ...filter } = query;
      const rows = await listTasks(reading, { ...filter, after: readCursor(cursor, text) }, limit + 1);
      return toPage(
        rows,
        limit,
        (row) => taskView(engine, row),
        (row) => row.taskId,
      );
    },
  );

  api.get(
    '/tasks/:taskId',
    { schema: { tags, summary: 'Read a task', params, response } },
    async ({ params: { taskId } }) => {
      const [task] = await readTasks(reading, [taskId]);
      if (!task) throw noSuchTask(taskId);
      return taskView(engine, task);
    },
  );

  const whole = z.object(optionShapes).partial().extend({ app: z.string(), taskId: z.string().optional() });
  api.put(
    '/tasks/:taskId',
    {
      ...bodyUnchecked,
      schema: {
        tags,
        summary: 'Create or replace a task',
        params,
        body: whole,
        response: { ...response, 201: taskSchema },
      },
    },
    async ({ params: { taskId }, body: { app, ...options } }, reply) => {
      if ((options.taskId ?? taskId) !== taskId)
        throw new Refused('invalid', 'The "taskId" in the body differs from the one in the path');
      const { task, created } = await putTask(
        engine,
        checked(() => checkAppName(app)),
        checkDefinition({ ...options, taskId }),
      );
      return reply.code(created ? 201 : 200).send(taskView(engine, task));
    },
  );

  const { initialState: _, ...overridable } = optionShapes;
  const patch = z.object(
    Object.fromEntries(Object.entries(overridable).map(([name, shape]) => [name, shape.nullish()])),
  );
  api.patch(
    '/tasks/:taskId',
    {
      ...bodyUnchecked,
      schema: { tags, summary: 'Override single options; null clears an override', params, body: patch, response },
    },
    async ({ params: { taskId }, body }) => {
      const fixed = ['taskId', 'app', 'state', 'initialState'].find((name) => name in body);
      if (fixed)
        throw new Refused(
          'invalid',
          `"${fixed}" cannot be overridden. To change the state, use /pause, /resume or /shadow.`,
        );
      return taskView(engine, await overrideTask(engine, taskId, body));
    },
  );

  api.delete(
    '/tasks/:taskId',
    {
      schema: {
        tags,
        summary: 'Delete a task and cancel its pending runs',
        params,
        response: { 204: z.undefined(), ...otherwise },
      },
    },
    async ({ params: { taskId } }, reply) => {
      await deleteTask(engine, taskId);
      return reply.code(204).send(undefined);
    },
  );

  for (const [action, state, summary] of [
    ['pause', 'paused', 'Stop planning slots, and cancel pending runs'],
    ['resume', 'active', 'Run slots from now on'],
    ['shadow', 'shadow', 'Record slots without running them'],
  ] as const) {
    api.post(
      `/tasks/:taskId/${action}`,
      { schema: { tags, summary, params, response } },
      async ({ params: { taskId } }) => {
        return taskView(engine, (await setTaskState(engine, [taskId], state))[0]!);
      },
    );
  }

  const triggered = { 200: z.object({ runIds: z.array(z.string()) }), ...otherwise };
  api.post(
    '/tasks/:taskId/trigger',
    { schema: { tags, summary: 'Run a task, now or later', params, body: triggerBody.nullish(), response: triggered } },
    async ({ params: { taskId }, body }) => ({
      runIds: await triggerTask(engine, taskId, readTrigger(body ?? {}, engine.clock.now())),
    }),
  );
}

function readTrigger({ params, delay, at, key, workerId }: z.infer<typeof triggerBody>, now: number): Trigger {
  if (delay !== undefined && at !== undefined) throw new Refused('invalid', 'Give "delay" or "at", not both');
  const trigger: Trigger = { workerId };
  if (params !== undefined) trigger.params = checked(() => checkJson(params, LIMITS.paramsBytes, 'params'));
  if (delay !== undefined) trigger.at = Math.ceil(now) + checked(() => parseDuration(delay), 'delay:');
  if (at !== undefined) trigger.at = checked(() => parseInstant(at), 'at:');
  if (key !== undefined) trigger.key = checked(() => checkName(key, LIMITS.keyLength), 'key');
  return trigger;
}
