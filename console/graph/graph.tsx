import { Box, Group, Text, VisuallyHidden } from '@mantine/core';
import type { ReactNode } from 'react';
import type { GraphNode } from '../../src/protocol/chains';
import { Note, TextLink } from '../ui/text';
import { layOut } from './layout';
import { t } from './words';

const WIDTH = 210;
const HEIGHT = 60;
const GAP = { x: 48, y: 14 };

interface Props<Node> {
  graph: { nodes: Node[]; truncated: boolean };
  /** The id of the task to mark. */
  current: string;
  linkOf: (node: Node) => string;
  badgeOf: (node: Node) => ReactNode;
}

export function Graph<Node extends GraphNode>({
  graph: { nodes, truncated },
  current,
  linkOf,
  badgeOf,
}: Props<Node>): ReactNode {
  const corners = new Map(
    [...layOut(nodes)].map(([taskId, { column, row }]) => [
      taskId,
      { x: column * (WIDTH + GAP.x), y: row * (HEIGHT + GAP.y) },
    ]),
  );
  const width = Math.max(...[...corners.values()].map(({ x }) => x)) + WIDTH;
  const height = Math.max(...[...corners.values()].map(({ y }) => y)) + HEIGHT;

  function edge(parent: string, { taskId, anyOf }: Node): ReactNode {
    const [from, to] = [corners.get(parent), corners.get(taskId)!];
    if (!from) return null;
    const [start, end] = [from.y + HEIGHT / 2, to.y + HEIGHT / 2];
    const bend = to.x - GAP.x / 2;
    const line = `M${from.x + WIDTH} ${start} H${to.x - GAP.x} C${bend} ${start} ${bend} ${end} ${to.x} ${end}`;
    return (
      <path key={`${parent} ${taskId}`} d={`${line} m-6 -4 l6 4 l-6 4`} strokeDasharray={anyOf ? '4 3' : undefined} />
    );
  }

  return (
    <Box p="md" mah="70vh" style={{ overflow: 'auto' }}>
      <Box pos="relative" w={width} h={height}>
        <svg width={width} height={height} fill="none" stroke="var(--mantine-color-dimmed)" aria-hidden>
          {nodes.flatMap((node) => node.parents.map((parent) => edge(parent, node)))}
        </svg>
        {nodes.map((node) => {
          const { taskId, registered, anyOf, parents } = node;
          const { x, y } = corners.get(taskId)!;
          return (
            <Box
              key={taskId}
              className="panel graph-node"
              aria-current={taskId === current}
              left={x}
              top={y}
              w={WIDTH}
              h={HEIGHT}
            >
              <Text truncate title={taskId}>
                {registered ? <TextLink to={linkOf(node)}>{taskId}</TextLink> : taskId}
              </Text>
              <Group gap={6} wrap="nowrap">
                {registered ? badgeOf(node) : <Note>{t.unregistered}</Note>}
                {anyOf && <Note>{t.anyOf}</Note>}
              </Group>
              {parents.length > 0 && <VisuallyHidden>{t.after(parents)}</VisuallyHidden>}
            </Box>
          );
        })}
      </Box>
      {nodes.map(
        ({ taskId, problem }) =>
          problem && (
            <Text key={taskId} c="var(--bad)" mt="xs" className="wrap">
              {taskId}: {problem}
            </Text>
          ),
      )}
      {truncated && <Note>{t.truncated}</Note>}
    </Box>
  );
}
