import type { ReactNode } from 'react';
import { Route, Routes } from 'react-router';
import { TokensPage } from './access/tokens-page';
import { UsersPage } from './access/users-page';
import { AlertsPage } from './alerts/alerts-page';
import { AuditPage } from './audit/audit-page';
import { CalendarsPage } from './calendars/calendars-page';
import { OverviewPage } from './overview/overview-page';
import { RunPage } from './runs/run-page';
import { RunsPage } from './runs/runs-page';
import { NotFoundPage } from './shell/not-found-page';
import { Shell } from './shell/shell';
import { EditTaskPage, NewTaskPage } from './tasks/form-pages';
import { TaskPage } from './tasks/task-page';
import { TasksPage } from './tasks/tasks-page';
import { WorkersPage } from './workers/workers-page';

/** A new first segment must also be listed in `src/api/console.ts`, or a link to it will not load. */
export function Pages(): ReactNode {
  return (
    <Routes>
      <Route element={<Shell />}>
        <Route index element={<OverviewPage />} />
        <Route path="tasks" element={<TasksPage />} />
        <Route path="tasks/:taskId" element={<TaskPage />} />
        <Route path="tasks/:taskId/edit" element={<EditTaskPage />} />
        <Route path="new-task" element={<NewTaskPage />} />
        <Route path="runs" element={<RunsPage />} />
        <Route path="runs/:id" element={<RunPage />} />
        <Route path="workers" element={<WorkersPage />} />
        <Route path="calendars" element={<CalendarsPage />} />
        <Route path="alerts" element={<AlertsPage />} />
        <Route path="users" element={<UsersPage />} />
        <Route path="tokens" element={<TokensPage />} />
        <Route path="audit" element={<AuditPage />} />
        <Route path="*" element={<NotFoundPage />} />
      </Route>
    </Routes>
  );
}
