import type { Request } from './request';

/** Each needs an administrator. */
export interface AppCalls {
  apps: {
    /** The secret with which the app's HTTP tasks are signed. */
    httpSecret(app: string): Promise<{ secret: string }>;
    /** The old secret signs too for a day. */
    rotateHttpSecret(app: string): Promise<{ secret: string }>;
    /** Gives the app's XXL-JOB executors a token of their own; null takes it away. */
    setXxlJobToken(app: string, token: string | null): Promise<void>;
  };
}

export function appCalls(request: Request): AppCalls {
  const path = (app: string): string => `/apps/${encodeURIComponent(app)}`;
  return {
    apps: {
      httpSecret: (app) => request('GET', `${path(app)}/http-secret`),
      rotateHttpSecret: (app) => request('POST', `${path(app)}/http-secret/rotate`),
      setXxlJobToken: (app, token) =>
        token === null
          ? request('DELETE', `${path(app)}/xxl-job-token`)
          : request('PUT', `${path(app)}/xxl-job-token`, { body: { token } }),
    },
  };
}
