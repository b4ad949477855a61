// What users and tokens have in common: a name, and the apps that they are limited to.
import { z } from 'zod';
import { covers, type Principal } from '../access/principal';
import { Refused } from '../engine/errors';
import { checkAppName } from '../task/check';
import { checkName } from '../task/check-values';
import { checked } from './problems';
import { text } from './schemas';

const MAX_APPS = 1000;
const NAME_LENGTH = 128;

export const appsInput = z
  .array(text)
  .min(1, 'is empty; name an app, or leave it out for every app')
  .max(MAX_APPS)
  .nullish();
export const appsOutput = z.array(z.string()).nullable().describe('Null for every app');

export function checkHolderName(name: string): string {
  return checked(() => checkName(name, NAME_LENGTH), 'name');
}

/** Nobody gives more than they have. */
export function checkGrant(by: Principal, apps: string[] | null): void {
  for (const app of apps ?? []) checked(() => checkAppName(app));
  if (!covers(by, apps))
    throw new Refused('forbidden', `"${by.name}" can give access only to these apps: ${by.apps!.join(', ')}`);
}
