import { Button, Grid, Group, NativeSelect, SimpleGrid, Stack } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { Link } from 'react-router';
import type { TaskView } from '../../src/protocol/api';
import { useChange } from '../lib/queries';
import { useMay } from '../lib/session';
import { Failure } from '../ui/dialog';
import { choices } from '../ui/filters';
import { Panel } from '../ui/panel';
import { common } from '../ui/words';
import { applies, type Draft, kindOf, mayBecome, textOf } from './draft';
import { OptionInput } from './option-input';
import { SchedulePreview } from './schedule-preview';
import { type Group as OptionGroup, OPTION_NAMES, OPTIONS, type ScheduleKind } from './table';
import { t } from './words';

interface Props {
  /** Undefined for a new one. */
  task?: TaskView;
  onSave: (draft: Draft) => Promise<void>;
  cancelTo: string;
  /** Goes above the options. */
  children?: ReactNode;
}

export function TaskForm({ task, onSave, cancelTo, children }: Props): ReactNode {
  const [draft, setDraft] = useState<Draft>({ kind: task ? kindOf(task) : 'cron', edits: {} });
  const save = useChange(async () => {
    if (draft.kind !== 'none' && !textOf(draft.kind, task, draft).trim())
      throw new Error(t.needs(t.labels[draft.kind]));
    await onSave(draft);
  });
  const isAdmin = useMay('admin');
  const shown = OPTION_NAMES.filter((name) => applies(name, task, draft) && (isAdmin || !OPTIONS[name].adminsOnly));
  const kinds = choices(t.kinds).filter(({ value }) => mayBecome(task, value as ScheduleKind));

  const panel = (group: OptionGroup, first?: ReactNode): ReactNode => (
    <Panel key={group} title={t.groups[group]}>
      <SimpleGrid cols={{ base: 1, xs: 2 }} verticalSpacing="sm">
        {first}
        {shown
          .filter((name) => OPTIONS[name].group === group)
          .map((name) => (
            <OptionInput
              key={name}
              name={name}
              value={textOf(name, task, draft)}
              onChange={(text) => setDraft({ ...draft, edits: { ...draft.edits, [name]: text } })}
            />
          ))}
      </SimpleGrid>
    </Panel>
  );

  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate();
      }}
    >
      <Grid>
        <Grid.Col span={{ base: 12, md: 8 }}>
          <Stack>
            {children}
            {panel(
              'schedule',
              <NativeSelect
                label={t.kind}
                data={kinds}
                value={draft.kind}
                onChange={({ target }) => setDraft({ ...draft, kind: target.value as ScheduleKind })}
              />,
            )}
          </Stack>
        </Grid.Col>
        <Grid.Col span={{ base: 12, md: 4 }}>
          <SchedulePreview task={task} draft={draft} />
        </Grid.Col>
        <Grid.Col span={{ base: 12, md: 8 }}>
          <Stack>{(['work', 'policies', 'placement', 'alerts', 'about'] as const).map((group) => panel(group))}</Stack>
        </Grid.Col>
      </Grid>
      <Stack pos="sticky" bottom={0} py="sm" gap="xs" bg="var(--page)" style={{ zIndex: 3 }}>
        <Failure error={save.error} />
        <Group gap="xs">
          <Button type="submit" loading={save.isPending}>
            {task ? common.save : t.create}
          </Button>
          <Button variant="default" component={Link} to={cancelTo}>
            {common.cancel}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}
