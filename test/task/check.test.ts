import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { assertJson } from '../../dist/task/check-json.js';
import { checkAppName, checkDefinition, checkJson, DefinitionError } from '../../dist/task/check.js';
import { compileTask } from '../../dist/task/task.js';

function refusal(input) {
  try {
    checkDefinition(input);
  } catch (error) {
    expect(error).toBeInstanceOf(DefinitionError);
    return error;
  }
  throw new Error('It was accepted');
}

describe('checkDefinition', () => {
  test('keeps values as written, with instants in UTC and labels as a map', () => {
    expect(
      checkDefinition({
        taskId: '账单/daily 1',
        fixedRate: '30s',
        startAt: '2030-01-01T08:00:00+08:00',
        endAt: new Date(Date.UTC(2031, 0)),
        workerLabels: ['region = eu=1', 'gpu'],
        params: { a: null, gone: undefined },
        timeout: undefined,
        every: undefined,
      }),
    ).toStrictEqual({
      taskId: '账单/daily 1',
      fixedRate: '30s',
      startAt: '2030-01-01T00:00:00.000Z',
      endAt: '2031-01-01T00:00:00.000Z',
      params: { a: null },
      workerLabels: { gpu: '', region: 'eu=1' },
    });
  });

  test('equal definitions give equal JSON, and a checked one checks to itself', () => {
    const one = checkDefinition({
      taskId: 'a',
      retries: 1,
      backoff: { max: '1m', initial: 5 },
      workerLabels: { b: '1', a: '' },
    });
    const two = checkDefinition({
      workerLabels: ['a', 'b=1'],
      backoff: { initial: 5, max: '1m' },
      retries: 1,
      taskId: 'a',
    });
    expect(JSON.stringify(one)).toBe(JSON.stringify(two));
    expect(JSON.stringify(checkDefinition(one))).toBe(JSON.stringify(one));
  });

  test.each([
    [{ every: '1s' }, 'every', 'did you mean "fixedRate"'],
    [{ interval: 1000 }, 'interval', 'did you mean "fixedRate"'],
    [{ timezone: 'UTC' }, 'timezone', 'did you mean "timeZone"'],
    [{ fixed_delay: 1 }, 'fixed_delay', 'did you mean "fixedDelay"'],
    [{ corn: '* * * * *' }, 'corn', 'did you mean "cron"'],
    [{ retires: 1 }, 'retires', 'did you mean "retries"'],
    [{ constructor: 1 }, 'constructor', 'the options are taskId, name'],
    [{ cron: '* * * * *', fixedRate: '1s' }, 'cron', 'one schedule'],
    [{ fixedDelay: 1, at: new Date(0) }, 'fixedDelay', 'one schedule'],
    [{ fixedRate: 99 }, 'fixedRate', '100 ms'],
    [{ fixedRate: '5' }, 'fixedRate', 'no unit'],
    [{ startAt: '2031-01-01T00:00Z', endAt: '2030-01-01T00:00Z' }, 'endAt', 'before startAt'],
    [{ at: '2030-01-01T00:00' }, 'at', 'no offset'],
    [{ cron: '0 0 0 30 2 ?' }, 'cron', 'never fire'],
    [{ cron: '0 0 9 ? * 2' }, 'cron', 'MON'],
    [{ cron: 5 }, 'cron', 'must be a string'],
    [{ timeZone: 'Mars/Olympus' }, 'timeZone', 'IANA'],
    [{ timeout: 0 }, 'timeout', 'leave it out'],
    [{ retries: 1.5 }, 'retries', 'whole number from 0 to 1000'],
    [{ retries: null }, 'retries', 'not null'],
    [{ shards: 1001 }, 'shards', 'or "workers"'],
    [{ overlap: 'Skip' }, 'overlap', '"skip", "queue"'],
    [{ backoff: { delay: 1 } }, 'backoff', 'did you mean "initial"'],
    [{ backoff: { initial: '2m', max: '1m' } }, 'backoff', 'raise max'],
    [{ backoff: { factor: Number.NaN } }, 'backoff', '"factor": must be a number'],
    [{ name: 'a\0' }, 'name', 'U+0000'],
    [{ tags: 'a' }, 'tags', 'must be a list'],
    [{ workerLabels: { gpu: true } }, 'workerLabels', '"gpu" must be a string'],
    [{ workerLabels: ['a=1', 'a=2'] }, 'workerLabels', 'two values'],
    [{ params: { id: 2 ** 53 } }, 'params', 'params.id is a number beyond 2^53'],
    [{ params: 'é'.repeat(140_000) }, 'params', 'limit of 262144 bytes'],
  ])('case %#: names the task, the option and the fix', (options, option, fix) => {
    const error = refusal({ taskId: 'billing', ...options });
    expect(error).toMatchObject({ taskId: 'billing', option });
    expect(error.message).toContain(`Task "billing", option "${option}": `);
    expect(error.message).toContain(fix);
  });

  test.each([undefined, 7, '', ' a', 'a\u00a0', 'a\nb', 'a\0', 'a\ud800', 'a\u200bb', '.', '..', 'x'.repeat(129)])(
    'refuses the id %j',
    (taskId) => expect(refusal({ taskId }).option).toBe('taskId'),
  );

  test('accepts a cron whose slots are rare or past, and options from another realm', () => {
    for (const cron of ['0 0 0 29 2 ?', '0 0 0 1 1 ? 2020'])
      expect(checkDefinition({ taskId: '😀', cron }).cron).toBe(cron);
    const foreign = runInNewContext('({ taskId: "a", at: new Date(0), params: { list: [{}] } })');
    expect(checkDefinition(foreign)).toEqual({ taskId: 'a', at: '1970-01-01T00:00:00.000Z', params: { list: [{}] } });
  });

  test('any input is either refused as a DefinitionError or compiles', () => {
    const names =
      'name tags cron dialect fixedRate fixedDelay at timeZone endAt params timeout retries backoff workerLabels shards';
    const anything = fc.anything({ withBigInt: true, withDate: true, withMap: true, withNullPrototype: true });
    const property = fc.property(fc.constantFrom(...names.split(' ')), anything, (name, value) => {
      let definition;
      try {
        definition = checkDefinition({ taskId: 'a', [name]: value });
      } catch (error) {
        expect(error).toMatchObject({ name: 'DefinitionError', option: name });
        return;
      }
      expect(compileTask(JSON.parse(JSON.stringify(definition)), 'UTC').taskId).toBe('a');
    });
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });
});

describe('checkJson', () => {
  test.each([checkJson, assertJson])('the limit is exact for values whose text is longest for their size', (check) => {
    for (const value of [
      { '': -0.0000012345678901234567 },
      Array(50).fill(-0.0000012345678901234567),
      '\0'.repeat(50),
    ]) {
      const { length } = JSON.stringify(value);
      expect(() => check(value, length, 'params')).not.toThrow();
      expect(() => check(value, length - 1, 'params')).toThrow('over the limit');
    }
  });

  const cycle = { a: [] };
  cycle.a.push(cycle);

  test.each([
    [{ a: [1, { b: 1n }] }, 'params.a[1].b is a BigInt'],
    [{ 'a b': Number.NaN }, 'params["a b"] is NaN'],
    [[() => {}], 'params[0] is a Function'],
    [[undefined], 'params[0] is undefined'],
    [{ a: new Map() }, 'params.a is a Map'],
    [{ a: new Date() }, 'params.a is a Date'],
    [{ a: { toJSON: () => 1 } }, 'params.a has a toJSON'],
    [cycle, 'params.a[0] refers to an object that contains it'],
    [JSON.parse(`${'['.repeat(65)}${']'.repeat(65)}`), 'nested more than 64'],
  ])('case %#: refuses by path', (value, message) => {
    expect(() => checkJson(value, 1000, 'params')).toThrow(message);
  });

  test('counts bytes exactly, and gives up early on a value that is huge once written out', () => {
    expect(checkJson(['é'], 6, 'params')).toBe('["é"]');
    expect(() => checkJson(['é'], 5, 'params')).toThrow('limit of 5 bytes');
    let shared = [];
    for (let depth = 0; depth < 60; depth++) shared = [shared, shared];
    expect(() => checkJson(shared, 1000, 'params')).toThrow('limit');
  });
});

test('checkAppName', () => {
  expect(checkAppName('billing')).toBe('billing');
  expect(() => checkAppName('x'.repeat(65))).toThrow('shorten it to 64');
  expect(() => checkAppName(undefined)).toThrow("The app's name must be a string");
});
