import { Checkbox, CloseButton, Group, Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { StateChanges, TaskSelection } from '../../src/protocol/bulk';
import { tell } from '../lib/queries';
import { send } from '../lib/request';
import { DialogButton, FormDialog } from '../ui/dialog';
import { common } from '../ui/words';
import { t } from './words';

const VERBS = ['pause', 'resume', 'shadow'] as const;

/** With an `app`, the selection can be widened to all of its tasks, shown or not. */
export function BulkActions({
  taskIds,
  app,
  onDone,
}: {
  taskIds: string[];
  app: string;
  onDone: () => void;
}): ReactNode {
  const [widened, setWidened] = useState(false);
  const selection: TaskSelection = app && widened ? { app } : { taskIds };
  const subject = selection.app ? t.wholeApp(app) : t.selected(taskIds.length);

  async function change(verb: (typeof VERBS)[number]): Promise<void> {
    const { changed, leftPaused } = await send<StateChanges>('POST', `/tasks/${verb}`, selection);
    tell(t.changed(changed.length, leftPaused.length));
    onDone();
  }

  return (
    <Group
      role="toolbar"
      aria-label={subject}
      className="panel"
      pos="sticky"
      bottom={16}
      mx="auto"
      px="md"
      py="xs"
      gap="xs"
      style={{ boxShadow: 'var(--mantine-shadow-lg)' }}
    >
      <Text fw={600}>{t.selected(taskIds.length)}</Text>
      {app && (
        <Checkbox
          size="xs"
          label={t.wholeApp(app)}
          checked={widened}
          onChange={({ target }) => setWidened(target.checked)}
        />
      )}
      {VERBS.map((verb) => (
        <DialogButton key={verb} size="xs" label={t.verbs[verb]}>
          <FormDialog title={subject} submitLabel={t.verbs[verb]} onSubmit={() => change(verb)}>
            <Text>{t.consequences[verb]}</Text>
          </FormDialog>
        </DialogButton>
      ))}
      <CloseButton aria-label={common.cancel} onClick={onDone} />
    </Group>
  );
}
