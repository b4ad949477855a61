import { Button, type ButtonProps, Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { tell, tellFailure, useChange } from '../lib/queries';
import { DialogButton, FormDialog } from './dialog';
import { common } from './words';

/** For a button in a table's row. */
export const IN_ROW = { variant: 'subtle', size: 'compact-sm', fw: 500, c: 'var(--mantine-color-anchor)' } as const;

/** Acts at once. The action resolves to the message to show. */
export function ActionButton({ action, ...button }: ButtonProps & { action: () => Promise<string> }): ReactNode {
  const change = useChange(() => action().then(tell, tellFailure));
  return <Button variant="default" {...button} loading={change.isPending} onClick={() => change.mutate()} />;
}

interface ConfirmProps extends ButtonProps {
  label: string;
  question: string;
  consequence: string;
  action: () => Promise<unknown>;
}

/** Asks first. */
export function ConfirmButton({ label, question, consequence, action, ...button }: ConfirmProps): ReactNode {
  return (
    <DialogButton label={label} {...button}>
      <FormDialog title={question} submitLabel={label} danger onSubmit={action}>
        <Text>{consequence}</Text>
      </FormDialog>
    </DialogButton>
  );
}

export function DeleteButton({
  name,
  ...confirm
}: Omit<ConfirmProps, 'label' | 'question'> & { name: string }): ReactNode {
  return <ConfirmButton label={common.delete} question={common.deleteNamed(name)} {...confirm} c="var(--bad)" />;
}

export function RowButtons({ children }: { children: ReactNode }): ReactNode {
  return (
    <Group gap={2} justify="end">
      {children}
    </Group>
  );
}
