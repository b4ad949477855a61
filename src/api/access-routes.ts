import type { Tokens } from '../access/tokens';
import type { Engine } from '../engine/engine';
import { auditRoutes } from './audit';
import type { Routes } from './schemas';
import { tokenRoutes } from './tokens';

export function accessRoutes(api: Routes, engine: Engine, _tokens: Tokens): void {
  tokenRoutes(api, engine);
  auditRoutes(api, engine);
}
