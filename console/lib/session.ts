import { createContext, use } from 'react';
import { type SessionView, USER_ROLES, type UserRole } from '../../src/protocol/access';
import { queryClient, SESSION_KEY } from './queries';
import { rememberCsrfToken } from './request';

export const SessionContext = createContext<SessionView | null>(null);

export function useSession(): SessionView {
  return use(SessionContext)!;
}

/** Nothing that one person was shown is kept for the next. */
export function changeSession(session: SessionView | null): void {
  rememberCsrfToken(session?.csrfToken ?? null);
  queryClient.removeQueries({ queryKey: ['api'] });
  queryClient.setQueryData(SESSION_KEY, session);
}

/** `everyApp` is for what concerns the whole installation. This only hides controls: the server decides. */
export function may({ role, apps }: SessionView, least: UserRole, scope?: 'everyApp'): boolean {
  return role !== 'worker' && USER_ROLES.indexOf(role) >= USER_ROLES.indexOf(least) && (!scope || apps === null);
}

export function useMay(least: UserRole, scope?: 'everyApp'): boolean {
  return may(useSession(), least, scope);
}
