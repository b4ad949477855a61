import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { SessionView } from '../../src/protocol/access';
import { SESSION_KEY } from '../lib/queries';
import { ApiError, get, rememberCsrfToken } from '../lib/request';
import { SessionContext } from '../lib/session';
import { Loaded } from '../ui/loaded';
import { LoginPage } from './login-page';

/** Logging in happens at the address asked for, so that a link from an alert leads where it says. */
export function SessionGate({ children }: { children: ReactNode }): ReactNode {
  const query = useQuery({ queryKey: SESSION_KEY, queryFn: readSession });
  if (query.data) return <SessionContext value={query.data}>{children}</SessionContext>;
  return <Loaded query={query}>{() => <LoginPage />}</Loaded>;
}

async function readSession(): Promise<SessionView | null> {
  try {
    const session = await get<SessionView>('/session');
    rememberCsrfToken(session.csrfToken);
    return session;
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) return null;
    throw error;
  }
}
