import { Button } from '@mantine/core';
import { Component, type ReactNode } from 'react';
import { Empty } from '../ui/empty';
import { t } from './words';

/** Keeps the menu working when a page throws, as it does when an upgrade has replaced the file that it loads. */
export class CrashGuard extends Component<{ children: ReactNode }, { crashed: boolean }> {
  override state = { crashed: false };

  static getDerivedStateFromError(): { crashed: boolean } {
    return { crashed: true };
  }

  override render(): ReactNode {
    if (!this.state.crashed) return this.props.children;
    return (
      <Empty title={t.crashed} hint={t.crashedHint}>
        <Button variant="default" onClick={() => location.reload()}>
          {t.reload}
        </Button>
      </Empty>
    );
  }
}
