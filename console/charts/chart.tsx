import { Center, ColorSwatch, Group, Text } from '@mantine/core';
import { lazy, type ReactNode, Suspense } from 'react';
import { formatZone } from '../lib/format';
import { Loading } from '../ui/loaded';
import { Note } from '../ui/text';
import type { TimeChartProps } from './time-chart';

const TimeChart = lazy(() => import('./time-chart'));
const HEIGHT = 160;

interface Props extends Pick<TimeChartProps, 'of' | 'points'> {
  /** `figure` sums the series up, in the legend. */
  series: (TimeChartProps['series'][number] & { figure?: string })[];
  /** Shown when there is no series. */
  empty: string;
}

export function Chart({ series, empty, ...chart }: Props): ReactNode {
  if (series.length === 0)
    return (
      <Center h={HEIGHT + 26} c="dimmed">
        {empty}
      </Center>
    );
  return (
    <>
      <Suspense fallback={<Loading height={HEIGHT} />}>
        <TimeChart {...chart} series={series} height={HEIGHT} />
      </Suspense>
      <Group gap="2px 14px" mt={8}>
        {series.map(({ name, label, color, figure }) => (
          <Group key={name} gap={5}>
            <ColorSwatch size={8} withShadow={false} color={`var(--mantine-color-${color.replace('.', '-')})`} />
            <Text size="xs">
              {label} <b>{figure}</b>
            </Text>
          </Group>
        ))}
        <Group ml="auto">
          <Note>{formatZone()}</Note>
        </Group>
      </Group>
    </>
  );
}
