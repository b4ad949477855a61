import { Alert, Button, type ButtonProps, Group, Modal, Stack, Text } from '@mantine/core';
import { useFocusReturn } from '@mantine/hooks';
import { createContext, type ReactNode, use, useState } from 'react';
import { useChange } from '../lib/queries';
import { common } from './words';

const CloseContext = createContext(() => {});

/** Shows the dialog while it is open. Its form is made afresh each time. */
export function DialogSlot({
  opened,
  onClose,
  children,
}: {
  opened: boolean;
  onClose: () => void;
  children: ReactNode;
}): ReactNode {
  useFocusReturn({ opened });
  return opened && <CloseContext value={onClose}>{children}</CloseContext>;
}

/** A button that opens its child, which is a `FormDialog`. */
export function DialogButton({ label, children, ...button }: ButtonProps & { label: string }): ReactNode {
  const [opened, setOpened] = useState(false);
  return (
    <>
      <Button variant="default" {...button} onClick={() => setOpened(true)}>
        {label}
      </Button>
      <DialogSlot opened={opened} onClose={() => setOpened(false)}>
        {children}
      </DialogSlot>
    </>
  );
}

interface FormProps {
  title: string;
  submitLabel?: string;
  danger?: boolean;
  /** The dialog closes when this resolves, and shows the error when it rejects. */
  onSubmit: (form: Form) => Promise<unknown>;
  children: ReactNode;
}

/** The values of the dialog's named inputs. */
export interface Form {
  text(name: string): string;
  /** Of a group of checkboxes, or an input of several values. Null when there are none. */
  list(name: string): string[] | null;
}

export function FormDialog({ title, submitLabel = common.save, danger, onSubmit, children }: FormProps): ReactNode {
  const close = use(CloseContext);
  const change = useChange(async (data: FormData) => {
    const text = (name: string): string => (data.getAll(name) as string[]).join(',');
    await onSubmit({ text, list: (name) => (text(name) ? text(name).split(',') : null) });
    close();
  });
  return (
    <Modal
      opened
      onClose={close}
      closeOnClickOutside={false}
      returnFocus={false}
      size={520}
      title={
        <Text span size="md" fw={600} className="wrap">
          {title}
        </Text>
      }
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          change.mutate(new FormData(event.currentTarget));
        }}
      >
        <Stack gap="sm">
          {children}
          <Failure error={change.error} />
          <Group justify="end" gap="xs" mt="xs">
            <Button variant="default" onClick={close}>
              {common.cancel}
            </Button>
            <Button type="submit" color={danger ? 'red' : undefined} loading={change.isPending}>
              {submitLabel}
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}

export function Failure({ error }: { error: Error | null }): ReactNode {
  return (
    error && (
      <Alert color="red" className="wrap" style={{ whiteSpace: 'pre-wrap' }}>
        {error.message}
      </Alert>
    )
  );
}
