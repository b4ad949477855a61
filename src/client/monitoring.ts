// The client's calls for the overview, charts, alerts and live logs.
import type { ChannelInput, ChannelTest, ChannelView, IncidentQuery, IncidentView } from '../protocol/alerts';
import type { LogLineView, Page } from '../protocol/api';
import type { LogTail, Overview, Series, SeriesQuery, Upcoming } from '../protocol/overview';
import type { Request } from './request';

export interface MonitoringClient {
  /** What needs attention. */
  overview(query?: { app?: string }): Promise<Overview>;
  stats: {
    series(query?: SeriesQuery): Promise<Series>;
    upcoming(query?: { app?: string }): Promise<Upcoming>;
  };
  incidents: {
    list(query?: IncidentQuery): Promise<Page<IncidentView>>;
    close(id: string): Promise<IncidentView>;
  };
  channels: {
    list(): Promise<Page<ChannelView>>;
    get(name: string): Promise<ChannelView>;
    put(name: string, channel: ChannelInput): Promise<ChannelView>;
    delete(name: string): Promise<void>;
    test(name: string): Promise<ChannelTest>;
  };
}

export function monitoringClient(request: Request): MonitoringClient {
  const channel = (name: string): string => `/channels/${encodeURIComponent(name)}`;
  return {
    overview: (query) => request('GET', '/overview', { query }),
    stats: {
      series: (query) => request('GET', '/stats/series', { query }),
      upcoming: (query) => request('GET', '/stats/upcoming', { query }),
    },
    incidents: {
      list: (query) => request('GET', '/incidents', { query }),
      close: (id) => request('POST', `/incidents/${encodeURIComponent(id)}/close`),
    },
    channels: {
      list: () => request('GET', '/channels'),
      get: (name) => request('GET', channel(name)),
      put: (name, body) => request('PUT', channel(name), { body }),
      delete: (name) => request('DELETE', channel(name)),
      test: (name) => request('POST', `${channel(name)}/test`),
    },
  };
}

export async function* followLog(request: Request, runPath: string): AsyncGenerator<LogLineView, void> {
  for (let tail: LogTail<LogLineView> | undefined; !tail?.done;) {
    const query: object = { limit: 1000, cursor: tail?.cursor };
    tail = await request<LogTail<LogLineView>>('GET', `${runPath}/logs/follow`, { query });
    yield* tail.items;
  }
}
