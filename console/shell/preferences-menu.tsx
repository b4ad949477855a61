import { ActionIcon, Menu, useMantineColorScheme } from '@mantine/core';
import { Check, Settings2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { language, localTimeZone, prefer, zone } from '../lib/preferences';
import { LANGUAGES } from '../lib/translated';
import { t } from './words';

export function PreferencesMenu(): ReactNode {
  const { colorScheme, setColorScheme } = useMantineColorScheme();
  return (
    <Menu position="bottom-end" width={210}>
      <Menu.Target>
        <ActionIcon variant="subtle" color="gray" size="lg" aria-label={t.preferences}>
          <Settings2 />
        </ActionIcon>
      </Menu.Target>
      <Menu.Dropdown>
        <Choice
          title={t.language}
          labels={LANGUAGES}
          value={language}
          onChange={(value) => prefer('language', value)}
        />
        <Choice title={t.theme} labels={t.themes} value={colorScheme} onChange={setColorScheme} />
        <Choice
          title={t.zone}
          labels={{ local: localTimeZone, utc: 'UTC' }}
          value={zone}
          onChange={(value) => prefer('zone', value)}
        />
      </Menu.Dropdown>
    </Menu>
  );
}

interface ChoiceProps<Value extends string> {
  title: string;
  labels: Record<Value, string>;
  value: NoInfer<Value>;
  onChange: (value: Value) => void;
}

function Choice<Value extends string>({ title, labels, value, onChange }: ChoiceProps<Value>): ReactNode {
  return (
    <>
      <Menu.Label>{title}</Menu.Label>
      {(Object.keys(labels) as Value[]).map((one) => (
        <Menu.Item
          key={one}
          aria-current={one === value}
          rightSection={one === value && <Check />}
          onClick={() => onChange(one)}
        >
          {labels[one]}
        </Menu.Item>
      ))}
    </>
  );
}
