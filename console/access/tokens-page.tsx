import { Alert, Button, Code, CopyButton, Group, TextInput } from '@mantine/core';
import { Plus } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { type NewToken, type Role, ROLES, type TokenInput, type TokenView } from '../../src/protocol/access';
import { useList } from '../lib/queries';
import { path, send } from '../lib/request';
import { useSession } from '../lib/session';
import { ConfirmButton, IN_ROW } from '../ui/buttons';
import { type Column, ListTable } from '../ui/data-table';
import { DialogButton, type Form, FormDialog } from '../ui/dialog';
import { Empty } from '../ui/empty';
import { Page } from '../ui/page';
import { Panel } from '../ui/panel';
import { Note } from '../ui/text';
import { RelativeTime } from '../ui/time';
import { common } from '../ui/words';
import { GRANT_COLUMNS, GrantInputs } from './grant';
import { t } from './words';

const COLUMNS: Column<TokenView>[] = [
  {
    title: common.name,
    cell: ({ name, createdBy }) => (
      <span className="wrap">
        {name}
        <Note>{t.by(createdBy)}</Note>
      </span>
    ),
  },
  ...GRANT_COLUMNS,
  {
    title: t.lastUsed,
    from: 'sm',
    cell: ({ lastUsedAt }) => (lastUsedAt ? <RelativeTime at={lastUsedAt} /> : common.never),
  },
  { title: t.created, from: 'md', cell: ({ createdAt }) => <RelativeTime at={createdAt} /> },
  {
    cell: ({ id, name }) => (
      <ConfirmButton
        {...IN_ROW}
        c="var(--bad)"
        label={t.revoke}
        question={t.revokeNamed(name)}
        consequence={t.revokeConsequence}
        action={() => send('DELETE', path`/tokens/${id}`)}
      />
    ),
  },
];

export function TokensPage(): ReactNode {
  const [made, setMade] = useState<NewToken>();
  const { apps } = useSession();

  async function make(form: Form): Promise<void> {
    const input: TokenInput = {
      name: form.text('name').trim(),
      role: form.text('role') as Role,
      apps: form.list('apps'),
    };
    setMade(await send<NewToken>('POST', '/tokens', input));
  }

  const create = (
    <DialogButton label={t.newToken} variant="filled" leftSection={<Plus />}>
      <FormDialog title={t.newToken} submitLabel={t.create} onSubmit={make}>
        <TextInput name="name" label={common.name} required data-autofocus />
        <GrantInputs roles={ROLES} grant={{ role: 'worker', apps }} />
      </FormDialog>
    </DialogButton>
  );
  return (
    <Page title={t.tokens} subtitle={t.rotation} actions={create}>
      {made && <Secret made={made} onClose={() => setMade(undefined)} />}
      <Panel flush>
        <ListTable
          list={useList<TokenView>('/tokens')}
          columns={COLUMNS}
          rowKey={({ id }) => id}
          empty={<Empty title={t.noTokens} hint={t.noTokensHint} />}
        />
      </Panel>
    </Page>
  );
}

/** Browsers give no clipboard to a page on plain HTTP. There, one click selects the whole token. */
function Secret({ made: { name, token }, onClose }: { made: NewToken; onClose: () => void }): ReactNode {
  return (
    <Alert color="teal" title={t.copyNow(name)} withCloseButton closeButtonLabel={common.close} onClose={onClose}>
      <Group gap="xs">
        <Code fz="sm" className="wrap" style={{ userSelect: 'all' }}>
          {token}
        </Code>
        {isSecureContext && (
          <CopyButton value={token}>
            {({ copied, copy }) => (
              <Button variant="default" size="xs" onClick={copy}>
                {copied ? common.copied : common.copy}
              </Button>
            )}
          </CopyButton>
        )}
      </Group>
    </Alert>
  );
}
