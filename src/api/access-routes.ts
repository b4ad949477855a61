import type { Engine } from '../engine/engine';
import { auditRoutes } from './audit';
import type { Identities } from './identify';
import type { Routes } from './schemas';
import { sessionRoutes } from './session';
import { tokenRoutes } from './tokens';
import { userRoutes } from './users';

export function accessRoutes(api: Routes, engine: Engine, identities: Identities): void {
  sessionRoutes(api, engine, identities);
  userRoutes(api, engine);
  tokenRoutes(api, engine);
  auditRoutes(api, engine);
}
