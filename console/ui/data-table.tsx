import { Button, Center, type MantineBreakpoint, Table, VisuallyHidden } from '@mantine/core';
import type { ReactNode } from 'react';
import type { List } from '../lib/queries';
import { Loaded } from './loaded';
import { common } from './words';

export interface Column<Row> {
  /** Without one, it is a column of buttons. */
  title?: ReactNode;
  cell: (row: Row) => ReactNode;
  /** The narrowest screen that shows it. */
  from?: MantineBreakpoint;
  width?: number | string;
  numeric?: boolean;
}

interface Props<Row> {
  columns: (Column<Row> | false)[];
  rowKey: (row: Row) => string | number;
}

export function DataTable<Row>({ rows, columns, rowKey }: Props<Row> & { rows: Row[] }): ReactNode {
  const shown = columns.filter((column) => column !== false);
  const align = ({ numeric, title }: Column<Row>): 'right' | undefined => (numeric || !title ? 'right' : undefined);
  return (
    <Table.ScrollContainer minWidth={300} type="native">
      <Table
        highlightOnHover
        highlightOnHoverColor="var(--page)"
        borderColor="var(--line)"
        horizontalSpacing="md"
        verticalSpacing={7}
      >
        <Table.Thead>
          <Table.Tr>
            {shown.map((column, index) => (
              <Table.Th
                key={index}
                visibleFrom={column.from}
                w={column.width}
                ta={align(column)}
                c="dimmed"
                fz="xs"
                fw={500}
                pos="relative"
                className="nowrap"
              >
                {column.title ?? <VisuallyHidden>{common.actions}</VisuallyHidden>}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row) => (
            <Table.Tr key={rowKey(row)}>
              {shown.map((column, index) => (
                <Table.Td
                  key={index}
                  visibleFrom={column.from}
                  ta={align(column)}
                  className={align(column) && 'nowrap'}
                >
                  {column.cell(row)}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}

export function ListTable<Row>({
  list,
  empty,
  ...table
}: Props<Row> & { list: List<Row>; empty: ReactNode }): ReactNode {
  return (
    <Loaded query={list}>
      {(rows) => (
        <div aria-busy={list.isPlaceholderData}>
          {rows.length > 0 ? <DataTable rows={rows} {...table} /> : empty}
          {list.hasNextPage && (
            <Center p="xs">
              <Button
                variant="subtle"
                size="xs"
                loading={list.isFetchingNextPage}
                onClick={() => void list.fetchNextPage()}
              >
                {common.more}
              </Button>
            </Center>
          )}
        </div>
      )}
    </Loaded>
  );
}
