import type { Overview } from '../../src/protocol/overview';
import { MINUTE } from './format';
import { useGet } from './queries';

/** The names of the apps that the caller can see. */
export function useApps(): string[] {
  return useGet<Overview>('/overview', {}, MINUTE).data?.apps.map(({ app }) => app) ?? [];
}
