import type {
  AuditQuery,
  AuditView,
  NewToken,
  TokenInput,
  TokenView,
  UserInput,
  UserPatch,
  UserView,
} from '../protocol/access';
import type { Page, PageQuery } from '../protocol/api';
import type { Request } from './request';

export interface AccessClient {
  tokens: {
    list(query?: PageQuery): Promise<Page<TokenView>>;
    create(token: TokenInput): Promise<NewToken>;
    revoke(id: string): Promise<void>;
  };
  users: {
    list(query?: PageQuery): Promise<Page<UserView>>;
    create(user: UserInput): Promise<UserView>;
    patch(name: string, patch: UserPatch): Promise<UserView>;
    delete(name: string): Promise<void>;
  };
  audit: {
    list(query?: AuditQuery): Promise<Page<AuditView>>;
  };
}

export function accessClient(request: Request): AccessClient {
  const user = (name: string): string => `/users/${encodeURIComponent(name)}`;
  return {
    tokens: {
      list: (query) => request('GET', '/tokens', { query }),
      create: (body) => request('POST', '/tokens', { body }),
      revoke: (id) => request('DELETE', `/tokens/${encodeURIComponent(id)}`),
    },
    users: {
      list: (query) => request('GET', '/users', { query }),
      create: (body) => request('POST', '/users', { body }),
      patch: (name, body) => request('PATCH', user(name), { body }),
      delete: (name) => request('DELETE', user(name)),
    },
    audit: { list: (query) => request('GET', '/audit', { query }) },
  };
}
