import type { ApplyOptions, ApplyResult, TaskDocument } from '../protocol/documents';
import type { Request } from './request';

export interface DocumentsClient {
  documents: {
    /** Tasks that are not defined in code, overrides and calendars, without secrets or states. */
    export(query?: { apps?: string[] }): Promise<TaskDocument>;
    /** Makes all of the changes, or none. */
    apply(document: TaskDocument, options?: ApplyOptions): Promise<ApplyResult>;
  };
}

export function documentsClient(request: Request): DocumentsClient {
  return {
    documents: {
      export: (query) => request('GET', '/export', { query }),
      apply: (body, query) => request('POST', '/apply', { body, query }),
    },
  };
}
