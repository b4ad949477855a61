import { Text } from '@mantine/core';
import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import type { CalendarView } from '../../src/protocol/chains';
import { useList } from '../lib/queries';
import { path, send } from '../lib/request';
import { useMay } from '../lib/session';
import { DeleteButton, IN_ROW, RowButtons } from '../ui/buttons';
import { type Column, ListTable } from '../ui/data-table';
import { DialogButton } from '../ui/dialog';
import { Empty } from '../ui/empty';
import { Page } from '../ui/page';
import { Panel } from '../ui/panel';
import { Note } from '../ui/text';
import { NONE } from '../ui/time';
import { common } from '../ui/words';
import { CalendarDialog } from './calendar-dialog';
import { t } from './words';

const COLUMNS: Column<CalendarView>[] = [
  {
    title: common.name,
    cell: ({ name, description, warning }) => (
      <span className="wrap">
        {name}
        <Note>{description}</Note>
        {warning && (
          <Text size="xs" c="var(--warn)">
            {warning}
          </Text>
        )}
      </span>
    ),
  },
  { title: t.weekdays, from: 'md', cell: ({ weekdays }) => weekdays.map((day) => t.days[day]).join(' ') },
  { title: t.exclude, cell: ({ exclude }) => <Dates dates={exclude} /> },
  { title: t.include, from: 'sm', cell: ({ include }) => <Dates dates={include} /> },
  { title: t.endDate, from: 'sm', cell: ({ endDate }) => <span className="nowrap">{endDate ?? NONE}</span> },
];

const BUTTONS: Column<CalendarView> = {
  cell: (calendar) => (
    <RowButtons>
      <DialogButton {...IN_ROW} label={common.edit}>
        <CalendarDialog calendar={calendar} />
      </DialogButton>
      <DeleteButton
        {...IN_ROW}
        name={calendar.name}
        consequence={t.deleteConsequence}
        action={() => send('DELETE', path`/calendars/${calendar.name}`)}
      />
    </RowButtons>
  ),
};

export function CalendarsPage(): ReactNode {
  const mayEdit = useMay('operator', 'everyApp');
  const create = (
    <DialogButton label={t.create} variant="filled" leftSection={<Plus />}>
      <CalendarDialog />
    </DialogButton>
  );
  return (
    <Page title={t.title} actions={mayEdit && create}>
      <Panel flush>
        <ListTable
          list={useList<CalendarView>('/calendars')}
          columns={[...COLUMNS, mayEdit && BUTTONS]}
          rowKey={({ name }) => name}
          empty={<Empty title={t.none} hint={t.noneHint} />}
        />
      </Panel>
    </Page>
  );
}

function Dates({ dates }: { dates: string[] }): ReactNode {
  if (dates.length === 0) return NONE;
  return (
    <details>
      <summary>{dates.length}</summary>
      {dates.map((date) => (
        <Note key={date}>{date}</Note>
      ))}
    </details>
  );
}
