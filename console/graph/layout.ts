import type { GraphNode } from '../../src/protocol/chains';

type Linked = Pick<GraphNode, 'taskId' | 'parents'>;

export interface Cell {
  column: number;
  row: number;
}

/** Each task goes one column after its furthest parent, and as near to its parents' rows as it can. */
export function layOut(nodes: Linked[]): Map<string, Cell> {
  const cells = new Map<string, Cell>();
  const shown = new Set(nodes.map(({ taskId }) => taskId));
  const level = ({ parents }: Linked): number => {
    const rows = parents.flatMap((parent) => cells.get(parent)?.row ?? []);
    return rows.reduce((sum, row) => sum + row / rows.length, 0);
  };

  for (let column = 0, rest = nodes; rest.length > 0; column++) {
    const ready = rest.filter(({ parents }) => parents.every((parent) => cells.has(parent) || !shown.has(parent)));
    // In a cycle none is ready, so any one goes first.
    const next = ready.length > 0 ? ready.sort((a, b) => level(a) - level(b)) : [rest[0]!];
    let row = -1;
    for (const node of next) {
      row = Math.max(row + 1, Math.floor(level(node)));
      cells.set(node.taskId, { column, row });
    }
    rest = rest.filter(({ taskId }) => !cells.has(taskId));
  }
  return cells;
}
