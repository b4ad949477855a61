// What users and tokens have in common: a role, over some apps.
import { Badge, Radio, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Role } from '../../src/protocol/access';
import { AppList, AppsInput } from '../ui/apps-input';
import type { Column } from '../ui/data-table';
import { common } from '../ui/words';
import { t } from './words';

interface Grant {
  role: Role;
  apps: string[] | null;
}

export const GRANT_COLUMNS: Column<Grant>[] = [
  {
    title: t.role,
    cell: ({ role }) => <Badge color={role === 'admin' ? 'indigo' : 'gray'}>{common.roles[role]}</Badge>,
  },
  { title: common.apps, from: 'sm', cell: ({ apps }) => <AppList apps={apps} /> },
];

export function GrantInputs({ roles, grant }: { roles: readonly Role[]; grant: Grant }): ReactNode {
  return (
    <>
      <Radio.Group name="role" label={t.role} defaultValue={grant.role}>
        <Stack gap={8} mt={4}>
          {roles.map((role) => (
            <Radio key={role} value={role} label={common.roles[role]} description={t.roleHints[role]} />
          ))}
        </Stack>
      </Radio.Group>
      <AppsInput apps={grant.apps} description={t.appsHint} />
    </>
  );
}
