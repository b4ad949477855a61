// The client's calls for calendars, backfills and previews.
import type { Page, PageQuery } from '../protocol/api';
import type {
  BackfillPreview,
  BackfillRange,
  BackfillView,
  CalendarInput,
  CalendarView,
  PreviewInput,
  SchedulePreview,
} from '../protocol/chains';
import type { Request } from './request';

export interface ChainCalls {
  calendars: {
    list(query?: PageQuery): Promise<Page<CalendarView>>;
    get(name: string): Promise<CalendarView>;
    /** Creates or replaces it. */
    put(name: string, calendar: CalendarInput): Promise<CalendarView>;
    delete(name: string): Promise<void>;
  };
  /** `tasks.backfill` starts one. */
  backfills: {
    preview(taskId: string, range: BackfillRange): Promise<BackfillPreview>;
    list(taskId: string, query?: PageQuery): Promise<Page<BackfillView>>;
    get(taskId: string, id: string): Promise<BackfillView>;
    cancel(taskId: string, id: string): Promise<BackfillView>;
  };
  schedules: {
    preview(input: PreviewInput): Promise<SchedulePreview>;
  };
}

export function chainCalls(request: Request, task: (taskId: string) => string): ChainCalls {
  const calendar = (name: string): string => `/calendars/${encodeURIComponent(name)}`;
  const backfill = (taskId: string, id: string): string => `${task(taskId)}/backfills/${encodeURIComponent(id)}`;
  return {
    calendars: {
      list: (query) => request('GET', '/calendars', { query }),
      get: (name) => request('GET', calendar(name)),
      put: (name, body) => request('PUT', calendar(name), { body }),
      delete: (name) => request('DELETE', calendar(name)),
    },
    backfills: {
      preview: (taskId, body) => request('POST', `${task(taskId)}/backfill/preview`, { body }),
      list: (taskId, query) => request('GET', `${task(taskId)}/backfills`, { query }),
      get: (taskId, id) => request('GET', backfill(taskId, id)),
      cancel: (taskId, id) => request('POST', `${backfill(taskId, id)}/cancel`),
    },
    schedules: { preview: (body) => request('POST', '/schedules/preview', { body }) },
  };
}
