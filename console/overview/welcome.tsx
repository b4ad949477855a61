import type { ReactNode } from 'react';
import { BASE } from '../lib/base';
import { Empty } from '../ui/empty';
import { CodeBlock } from '../ui/text';
import { t } from './words';

const FIRST_WORKER = `import { startWorker, task } from 'belfry';

await startWorker({
  app: 'shop',
  server: '${BASE.href.slice(0, -1)}',
  tasks: [task({ taskId: 'shop.hello', fixedRate: '10s' }, (run) => run.log.info('Hello'))],
});`;

export function Welcome(): ReactNode {
  return (
    <Empty title={t.welcome} hint={t.welcomeHint}>
      <CodeBlock>{FIRST_WORKER}</CodeBlock>
    </Empty>
  );
}
