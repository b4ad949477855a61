import type { UseQueryResult } from '@tanstack/react-query';
import { useLocation } from 'react-router';
import type { TaskView } from '../../src/protocol/api';
import { useGet } from '../lib/queries';
import { path } from '../lib/request';

/** The task that the address names. */
export function useTask(): UseQueryResult<TaskView> {
  // Not `useParams`, which decodes "%2F" twice and so misreads an id that holds it.
  const taskId = decodeURIComponent(useLocation().pathname.split('/')[2]!);
  return useGet(path`/tasks/${taskId}`, { explain: true });
}
