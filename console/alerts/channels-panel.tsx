import { Badge } from '@mantine/core';
import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChannelTest, ChannelView } from '../../src/protocol/alerts';
import { useList } from '../lib/queries';
import { path, send } from '../lib/request';
import { AppList } from '../ui/apps-input';
import { ActionButton, DeleteButton, IN_ROW, RowButtons } from '../ui/buttons';
import { type Column, ListTable } from '../ui/data-table';
import { DialogButton } from '../ui/dialog';
import { Empty } from '../ui/empty';
import { Panel } from '../ui/panel';
import { Note } from '../ui/text';
import { RelativeTime } from '../ui/time';
import { common } from '../ui/words';
import { ChannelDialog } from './channel-dialog';
import { t } from './words';

const COLUMNS: Column<ChannelView>[] = [
  {
    title: t.channel,
    cell: ({ name, type, host }) => (
      <span className="wrap">
        {name}
        <Note>
          {t.types[type]} · {host}
        </Note>
      </span>
    ),
  },
  { title: common.status, cell: (channel) => <Health channel={channel} /> },
  { title: common.apps, from: 'md', cell: ({ apps }) => <AppList apps={apps} /> },
  { title: t.lastSent, from: 'sm', cell: ({ lastSentAt }) => <RelativeTime at={lastSentAt} /> },
  {
    cell: (channel) => (
      <RowButtons>
        <ActionButton {...IN_ROW} action={() => sendTest(channel)}>
          {t.test}
        </ActionButton>
        <DialogButton {...IN_ROW} label={common.edit}>
          <ChannelDialog channel={channel} />
        </DialogButton>
        <DeleteButton
          {...IN_ROW}
          name={channel.name}
          consequence={t.deleteConsequence}
          action={() => send('DELETE', path`/channels/${channel.name}`)}
        />
      </RowButtons>
    ),
  },
];

export function ChannelsPanel(): ReactNode {
  const create = (
    <DialogButton label={t.newChannel} leftSection={<Plus />}>
      <ChannelDialog />
    </DialogButton>
  );
  return (
    <Panel title={t.channels} aside={create} flush>
      <ListTable
        list={useList<ChannelView>('/channels')}
        columns={COLUMNS}
        rowKey={({ name }) => name}
        empty={<Empty title={t.noChannels} hint={t.noChannelsHint} />}
      />
    </Panel>
  );
}

function Health({ channel: { enabled, lastError, pending } }: { channel: ChannelView }): ReactNode {
  if (!enabled) return <Badge color="gray">{t.disabled}</Badge>;
  return (
    <>
      {lastError ? <Badge color="red">{t.failing}</Badge> : <Badge color="teal">{t.enabled}</Badge>}
      <Note>{[lastError, pending > 0 && t.pending(pending)].filter(Boolean).join(' · ')}</Note>
    </>
  );
}

async function sendTest({ name }: ChannelView): Promise<string> {
  const { error } = await send<ChannelTest>('POST', path`/channels/${name}/test`);
  if (error !== null) throw new Error(error);
  return t.testSent;
}
