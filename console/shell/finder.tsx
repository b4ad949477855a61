import { Kbd, TextInput } from '@mantine/core';
import { useHotkeys } from '@mantine/hooks';
import { Search } from 'lucide-react';
import { type ReactNode, useRef } from 'react';
import { useNavigate } from 'react-router';
import { path, withQuery } from '../lib/request';
import { t } from './words';

const RUN_ID = /^\d{15,19}$/;

export function Finder(): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  const navigate = useNavigate();
  useHotkeys([['/', () => input.current!.focus()]]);
  return (
    <form
      style={{ flex: '0 1 380px', marginRight: 'auto' }}
      onSubmit={(event) => {
        event.preventDefault();
        const q = input.current!.value.trim();
        event.currentTarget.reset();
        void navigate(RUN_ID.test(q) ? path`/runs/${q}` : withQuery('/tasks', { q }));
      }}
    >
      <TextInput
        ref={input}
        variant="filled"
        aria-label={t.find}
        placeholder={t.find}
        leftSection={<Search />}
        rightSection={
          <Kbd size="xs" visibleFrom="sm">
            /
          </Kbd>
        }
      />
    </form>
  );
}
