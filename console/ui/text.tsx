// The ways in which users' own text is shown.
import { Anchor, Badge, Code, Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { path } from '../lib/request';

export function TextLink({ to, children }: { to: string; children: ReactNode }): ReactNode {
  return (
    <Anchor component={Link} to={to} className="wrap">
      {children}
    </Anchor>
  );
}

export function TaskLink({ taskId, name = taskId }: { taskId: string; name?: string }): ReactNode {
  return <TextLink to={path`/tasks/${taskId}`}>{name}</TextLink>;
}

/** A second line, under a name. */
export function Note({ children }: { children: ReactNode }): ReactNode {
  return (
    <Text c="dimmed" size="xs" className="wrap">
      {children}
    </Text>
  );
}

/** The start of something that may be long, such as an error. */
export function Excerpt({ text }: { text: string | null | undefined }): ReactNode {
  return (
    text && (
      <Text lineClamp={3} title={text} className="wrap">
        {text}
      </Text>
    )
  );
}

export function CodeBlock({ children }: { children: string }): ReactNode {
  return (
    <Code block mah={360} maw="100%" tabIndex={0} className="wrap" style={{ whiteSpace: 'pre-wrap' }}>
      {children}
    </Code>
  );
}

export function Tags({ tags }: { tags: string[] }): ReactNode {
  return (
    <Group gap={4}>
      {tags.map((tag) => (
        <Badge key={tag} color="gray" fw={500} miw={0} maw={240} title={tag}>
          {tag}
        </Badge>
      ))}
    </Group>
  );
}
