import { notifications } from '@mantine/notifications';
import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  useInfiniteQuery,
  type UseInfiniteQueryResult,
  useMutation,
  type UseMutationResult,
  useQuery,
  type UseQueryResult,
} from '@tanstack/react-query';
import type { Page } from '../../src/protocol/api';
import { ApiError, get, type Query } from './request';

export const SESSION_KEY = ['session'];
const REFRESH_MS = 5000;
const PAGE_SIZE = 50;

function noticeLogout(error: Error): void {
  if (error instanceof ApiError && error.status === 401) queryClient.setQueryData(SESSION_KEY, null);
}

export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeLogout }),
  mutationCache: new MutationCache({ onError: noticeLogout }),
  // The next refresh is the retry. A browser that is "offline" may still reach a server on this host.
  defaultOptions: { queries: { retry: false, networkMode: 'always' }, mutations: { networkMode: 'always' } },
});

/** Reads, and reads again every `refreshMs` while the tab is in view. */
export function useGet<Reply>(
  target: string,
  query: Query = {},
  refreshMs: number | false = REFRESH_MS,
): UseQueryResult<Reply> {
  return useQuery({
    queryKey: ['api', target, query],
    queryFn: ({ signal }) => get<Reply>(target, query, signal),
    refetchInterval: refreshMs,
  });
}

export type List<Item> = UseInfiniteQueryResult<Item[]>;

/** A list that grows a page at a time. The longer it is, the less often it is refreshed. */
export function useList<Item>(target: string, query: Query = {}): List<Item> {
  return useInfiniteQuery({
    queryKey: ['api', 'list', target, query],
    queryFn: ({ pageParam, signal }) =>
      get<Page<Item>>(target, { limit: PAGE_SIZE, ...query, cursor: pageParam }, signal),
    initialPageParam: '',
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => REFRESH_MS * (state.data?.pages.length ?? 1),
  });
}

/** Makes a change, and then refreshes all that is on show. */
export function useChange<Input = void, Reply = unknown>(
  change: (input: Input) => Promise<Reply>,
): UseMutationResult<Reply, Error, Input> {
  return useMutation({
    mutationFn: change,
    onSettled: () => void queryClient.invalidateQueries({ queryKey: ['api'] }),
  });
}

export function tell(message: string): void {
  notifications.show({ message, color: 'teal', withBorder: true });
}

export function tellFailure({ message }: Error): void {
  notifications.show({ message, color: 'red', withBorder: true, autoClose: 15_000 });
}
