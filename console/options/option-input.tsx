import { Autocomplete, NativeSelect, Textarea, TextInput } from '@mantine/core';
import type { ChangeEvent, ReactNode } from 'react';
import { formatZone } from '../lib/format';
import { choices } from '../ui/filters';
import { type OptionName, OPTIONS } from './table';
import { t } from './words';

const TIME_ZONES = [...new Set(['UTC', ...Intl.supportedValuesOf('timeZone')])];
const HINTS: Partial<Record<OptionName, string>> = t.hints;

export function OptionInput({
  name,
  value,
  onChange,
}: {
  name: OptionName;
  value: string;
  onChange: (text: string) => void;
}): ReactNode {
  const { field, placeholder } = OPTIONS[name];
  const label = t.labels[name];
  const props = {
    label,
    value,
    description: HINTS[name],
    classNames: { input: field.mono ? 'mono' : undefined },
    spellCheck: false,
    onChange: ({ target }: ChangeEvent<{ value: string }>) => onChange(target.value),
  };
  switch (field.input) {
    case 'line':
      return <TextInput {...props} placeholder={placeholder} />;
    case 'lines':
      return <Textarea {...props} placeholder={placeholder} autosize maxRows={14} style={{ gridColumn: '1 / -1' }} />;
    case 'time':
      return (
        <TextInput
          {...props}
          label={`${label} (${formatZone()})`}
          type="datetime-local"
          step={1}
          max="9999-12-31T23:59"
        />
      );
    case 'zone':
      return <Autocomplete {...props} data={TIME_ZONES} limit={30} onChange={onChange} />;
    case 'choice':
      return (
        <NativeSelect
          {...props}
          data={[
            { value: '', label: placeholder ? `${t.byDefault} (${placeholder})` : t.byDefault },
            ...choices(field.labels!),
          ]}
        />
      );
  }
}
