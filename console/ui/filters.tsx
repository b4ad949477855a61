import { Group, NativeSelect, Text, TextInput } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { Search } from 'lucide-react';
import { type ReactNode, useEffect, useRef } from 'react';
import { formatZone, fromTimeInput, toTimeInput } from '../lib/format';
import { useApps } from '../lib/use-apps';
import { common } from './words';

interface Props {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

export function FilterBar({ children }: { children: ReactNode }): ReactNode {
  return (
    <Group gap="xs" className="filters" role="search">
      {children}
    </Group>
  );
}

/** A select's `data`, from words keyed by value. */
export function choices(labels: Record<string, string>): { value: string; label: string }[] {
  return Object.entries(labels).map(([value, label]) => ({ value, label }));
}

/** `any` labels the choice of not filtering. */
export function ChoiceFilter({
  label,
  any,
  labels,
  value,
  onChange,
}: Props & { any: string; labels: Record<string, string> }): ReactNode {
  return (
    <NativeSelect
      aria-label={label}
      data={[{ value: '', label: any }, ...choices(labels)]}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}

export function AppFilter(props: Omit<Props, 'label'>): ReactNode {
  const apps = [...useApps(), props.value].filter(Boolean);
  return (
    <ChoiceFilter
      label={common.app}
      any={common.allApps}
      labels={Object.fromEntries(apps.map((app) => [app, app]))}
      {...props}
    />
  );
}

export function TextFilter({ label, value, onChange }: Props): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  const report = useDebouncedCallback(onChange, 200);
  // It follows the URL, except while someone is typing in it.
  useEffect(() => {
    if (document.activeElement !== input.current) input.current!.value = value;
  }, [value]);
  return (
    <TextInput
      ref={input}
      type="search"
      aria-label={label}
      placeholder={label}
      leftSection={<Search />}
      w={260}
      defaultValue={value}
      onChange={(event) => report(event.target.value.trim())}
    />
  );
}

export function TimeFilter({ label, value, onChange }: Props): ReactNode {
  return (
    <TextInput
      type="datetime-local"
      aria-label={label}
      max="9999-12-31T23:59"
      miw={290}
      leftSection={
        <Text size="xs" c="dimmed">
          {label} ({formatZone()})
        </Text>
      }
      leftSectionWidth={100}
      defaultValue={toTimeInput(value).slice(0, 16)}
      onChange={({ target }) => onChange(target.value && fromTimeInput(target.value))}
    />
  );
}
