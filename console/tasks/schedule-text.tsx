import type { ReactNode } from 'react';
import type { TaskView } from '../../src/protocol/api';
import { locale } from '../lib/preferences';
import { Excerpt, Note } from '../ui/text';

/** For a task that was read with `explain`. */
export function ScheduleText({ task: { explanation, cron } }: { task: TaskView }): ReactNode {
  return (
    <>
      <Excerpt text={explanation?.schedule[locale]} />
      {cron && (
        <Note>
          <span className="mono">{cron}</span> · {explanation?.timeZone}
        </Note>
      )}
    </>
  );
}
