import type { ReactNode } from 'react';
import type { RunView } from '../../src/protocol/api';
import type { ExecutionGraph, ExecutionNode } from '../../src/protocol/chains';
import { useGet } from '../lib/queries';
import { path } from '../lib/request';
import { Panel } from '../ui/panel';
import { Status } from '../ui/status';
import { Note } from '../ui/text';
import { Graph } from './graph';
import { t } from './words';

/** Nothing, for a task that stands alone. */
export function RunGraphPanel({ run }: { run: RunView }): ReactNode {
  const graph = useGet<ExecutionGraph>(path`/runs/${run.id}/graph`).data;
  if (!graph || graph.nodes.length < 2) return null;
  return (
    <Panel title={t.title} flush>
      <Graph
        graph={graph}
        current={run.taskId}
        linkOf={linkOf}
        badgeOf={({ status }) => (status ? <Status status={status} /> : <Note>{t.noRun}</Note>)}
      />
    </Panel>
  );
}

/** To the run that gives the node its status. */
function linkOf({ taskId, runs, status }: ExecutionNode): string {
  const run = runs.find((one) => one.status === status);
  return run ? path`/runs/${run.id}` : path`/tasks/${taskId}`;
}
