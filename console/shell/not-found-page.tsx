import type { ReactNode } from 'react';
import { Page } from '../ui/page';
import { t } from './words';

export function NotFoundPage(): ReactNode {
  return <Page title={t.notFound}>{t.notFoundHint}</Page>;
}
