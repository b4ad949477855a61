import { Checkbox, Group, SimpleGrid, Textarea, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { CalendarInput, CalendarView, Weekday } from '../../src/protocol/chains';
import { create, path, send } from '../lib/request';
import { type Form, FormDialog } from '../ui/dialog';
import { common } from '../ui/words';
import { t } from './words';

export function CalendarDialog({ calendar }: { calendar?: CalendarView }): ReactNode {
  const [weekdays, setWeekdays] = useState<Weekday[]>(calendar?.weekdays ?? ['mon', 'tue', 'wed', 'thu', 'fri']);

  function save(form: Form): Promise<unknown> {
    const dates = (name: string): string[] =>
      form
        .text(name)
        .split(/[\s,，;]+/)
        .filter(Boolean);
    const input: CalendarInput = {
      description: form.text('description') || null,
      weekdays,
      include: dates('include'),
      exclude: dates('exclude'),
      endDate: form.text('endDate') || null,
    };
    return calendar
      ? send('PUT', path`/calendars/${calendar.name}`, input)
      : create(path`/calendars/${form.text('name').trim()}`, input);
  }

  return (
    <FormDialog title={calendar?.name ?? t.create} onSubmit={save}>
      {!calendar && <TextInput name="name" label={common.name} required data-autofocus />}
      <TextInput name="description" label={t.description} defaultValue={calendar?.description ?? ''} />
      <Checkbox.Group label={t.weekdays} value={weekdays} onChange={setWeekdays}>
        <Group gap="sm" mt={4}>
          {Object.entries(t.days).map(([day, label]) => (
            <Checkbox key={day} size="xs" value={day} label={label} />
          ))}
        </Group>
      </Checkbox.Group>
      <SimpleGrid cols={2}>
        {(['exclude', 'include'] as const).map((name) => (
          <Textarea
            key={name}
            name={name}
            label={t[name]}
            description={t.datesHint}
            rows={7}
            defaultValue={calendar?.[name].join('\n')}
          />
        ))}
      </SimpleGrid>
      <TextInput
        name="endDate"
        type="date"
        label={t.endDate}
        description={t.endHint}
        defaultValue={calendar?.endDate ?? ''}
      />
    </FormDialog>
  );
}
