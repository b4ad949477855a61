// Loaded on demand: the chart library is a third of the console's size.
import '@mantine/charts/styles.css';
import { BarChart, ChartTooltip, LineChart } from '@mantine/charts';
import type { ReactNode } from 'react';
import { DAY, formatCount, formatDuration, formatTime, formatWallTime } from '../lib/format';

export interface TimeChartProps {
  /** Counts are stacked bars, and durations are lines. */
  of: 'counts' | 'durations';
  points: { at: string }[];
  series: { name: string; label: string; color: string }[];
  height: number;
}

/** Room for the top label. */
const MARGIN = { top: 8 };

export default function TimeChart({ of, points, series, height }: TimeChartProps): ReactNode {
  const valueFormatter = of === 'counts' ? formatCount : formatDuration;
  const overDays = Date.parse(points.at(-1)!.at) - Date.parse(points[0]!.at) > 2 * DAY;
  const shared = {
    h: height,
    data: points,
    dataKey: 'at',
    series,
    valueFormatter,
    tickLine: 'none',
    strokeDasharray: '0',
    gridColor: 'var(--line)',
    xAxisProps: { minTickGap: 44, tickFormatter: (at: string) => formatWallTime(at).slice(overDays ? 5 : 11, 16) },
    yAxisProps: { width: 62, allowDecimals: false, interval: 0 },
    tooltipProps: {
      content: ({ label, payload }: { label?: string | number; payload?: readonly object[] }) =>
        label && (
          <ChartTooltip
            label={formatTime(String(label))}
            payload={[...(payload ?? [])]}
            series={series}
            valueFormatter={valueFormatter}
          />
        ),
    },
  } as const;
  return of === 'counts' ? (
    <BarChart {...shared} type="stacked" barChartProps={{ margin: MARGIN, barCategoryGap: '12%' }} />
  ) : (
    <LineChart
      {...shared}
      lineChartProps={{ margin: MARGIN }}
      curveType="linear"
      strokeWidth={1.5}
      dotProps={{ r: 1.5, strokeWidth: 0 }}
    />
  );
}
