import { NavLink } from '@mantine/core';
import {
  Bell,
  CalendarDays,
  Clock,
  Gauge,
  History,
  KeyRound,
  type LucideIcon,
  ScrollText,
  Server,
  Users,
} from 'lucide-react';
import type { ReactNode } from 'react';
import { NavLink as RouterLink } from 'react-router';
import type { UserRole } from '../../src/protocol/access';
import { may, useSession } from '../lib/session';
import { t } from './words';

const ENTRIES: { page: keyof typeof t.pages; icon: LucideIcon; role?: UserRole; scope?: 'everyApp' }[] = [
  { page: 'overview', icon: Gauge },
  { page: 'tasks', icon: Clock },
  { page: 'runs', icon: History },
  { page: 'workers', icon: Server },
  { page: 'calendars', icon: CalendarDays },
  { page: 'alerts', icon: Bell },
  { page: 'users', icon: Users, role: 'admin', scope: 'everyApp' },
  { page: 'tokens', icon: KeyRound, role: 'admin' },
  { page: 'audit', icon: ScrollText },
];

export function Navigation({ onChoose }: { onChoose: () => void }): ReactNode {
  const session = useSession();
  return ENTRIES.filter(({ role = 'viewer', scope }) => may(session, role, scope)).map(({ page, icon: Icon }) => (
    <NavLink
      key={page}
      component={RouterLink}
      to={page === 'overview' ? '/' : `/${page}`}
      label={t.pages[page]}
      leftSection={<Icon />}
      bdrs="sm"
      onClick={onChoose}
    />
  ));
}
