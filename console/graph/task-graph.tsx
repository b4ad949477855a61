import type { ReactNode } from 'react';
import type { TaskGraph } from '../../src/protocol/chains';
import { useGet } from '../lib/queries';
import { path } from '../lib/request';
import { t as tasks } from '../tasks/words';
import { Empty } from '../ui/empty';
import { Loaded } from '../ui/loaded';
import { Note } from '../ui/text';
import { Graph } from './graph';
import { t } from './words';

export function TaskGraphView({ taskId }: { taskId: string }): ReactNode {
  return (
    <Loaded query={useGet<TaskGraph>(path`/tasks/${taskId}/graph`)}>
      {(graph) =>
        graph.nodes.length < 2 ? (
          <Empty title={t.none} hint={t.noneHint} />
        ) : (
          <Graph
            graph={graph}
            current={taskId}
            linkOf={(node) => path`/tasks/${node.taskId}?tab=graph`}
            badgeOf={({ app, state, orphaned }) => (
              <Note>
                {app} · {orphaned ? tasks.attentions.orphaned : tasks.states[state!]}
              </Note>
            )}
          />
        )
      }
    </Loaded>
  );
}
