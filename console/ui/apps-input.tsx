import { TagsInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { useApps } from '../lib/use-apps';
import { Tags } from './text';
import { common } from './words';

/** An app that has yet to connect can be typed in. */
export function AppsInput({
  apps,
  description,
}: {
  apps: string[] | null | undefined;
  description: string;
}): ReactNode {
  return (
    <TagsInput name="apps" label={common.apps} description={description} data={useApps()} defaultValue={apps ?? []} />
  );
}

export function AppList({ apps }: { apps: string[] | null }): ReactNode {
  return apps ? <Tags tags={apps} /> : common.allApps;
}
