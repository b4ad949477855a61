import { type ActorKind, type Role, USER_ROLES, type UserRole } from '../protocol/access';

/** Who is asking. */
export interface Principal {
  readonly kind: ActorKind;
  readonly name: string;
  readonly role: Role;
  /** Null for every app. */
  readonly apps: readonly string[] | null;
  /** Where the request came from. */
  readonly address?: string | undefined;
}

/** The database's clock. */
export interface Clock {
  now(): number;
}

/** A worker token is outside the order of roles, and has none of them. */
export function hasRole({ role }: Principal, least: UserRole): boolean {
  return role !== 'worker' && USER_ROLES.indexOf(role) >= USER_ROLES.indexOf(least);
}

export function mayRunTasks({ role }: Principal): boolean {
  return role === 'admin' || role === 'worker';
}

export function sees({ apps }: Principal, app: string): boolean {
  return apps === null || apps.includes(app);
}

/** Whether it has all of these apps, null being every app there is or will be. */
export function covers(principal: Principal, apps: readonly string[] | null): boolean {
  return apps === null ? principal.apps === null : apps.every((app) => sees(principal, app));
}

/** The apps that a list may hold, given the one asked for, if any. Undefined for every app. */
export function visibleApps(principal: Principal, wanted?: string): readonly string[] | undefined {
  if (wanted === undefined) return principal.apps ?? undefined;
  return sees(principal, wanted) ? [wanted] : [];
}

export function readApps(stored: string | null): string[] | null {
  return stored === null ? null : (JSON.parse(stored) as string[]);
}

export function storeApps(apps: readonly string[] | null): string | null {
  return apps && JSON.stringify([...new Set(apps)].sort());
}
