import { AppShell, Box, Burger, Group } from '@mantine/core';
import { useDidUpdate, useDisclosure, useMediaQuery } from '@mantine/hooks';
import { type ReactNode, useRef } from 'react';
import { Outlet, useLocation } from 'react-router';
import { AccountMenu } from './account-menu';
import { CrashGuard } from './crash-guard';
import { Finder } from './finder';
import { Logo } from './logo';
import { Navigation } from './navigation';
import { PreferencesMenu } from './preferences-menu';
import { t } from './words';

const NAVIGATION_WIDTH = 184;

export function Shell(): ReactNode {
  const [opened, menu] = useDisclosure();
  const onPhone = useMediaQuery('(width < 48em)');
  const main = useRef<HTMLElement>(null);
  const { pathname } = useLocation();

  // As after a page load: the next Tab goes to the new page's first control.
  useDidUpdate(() => {
    main.current!.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [pathname]);

  return (
    <AppShell
      header={{ height: 52 }}
      navbar={{ width: NAVIGATION_WIDTH, breakpoint: 'sm', collapsed: { mobile: !opened } }}
      padding={{ base: 'sm', sm: 'lg' }}
    >
      <button className="skip-link" onClick={() => main.current!.focus()}>
        {t.skip}
      </button>
      <AppShell.Header>
        <Group h="100%" px="md" gap="xs" wrap="nowrap">
          <Burger
            opened={opened}
            onClick={menu.toggle}
            hiddenFrom="sm"
            size="sm"
            aria-label={t.menu}
            aria-expanded={opened}
          />
          <Box w={NAVIGATION_WIDTH - 6} visibleFrom="sm">
            <Logo />
          </Box>
          <Finder />
          <PreferencesMenu />
          <AccountMenu />
        </Group>
      </AppShell.Header>
      <AppShell.Navbar p="xs" inert={onPhone && !opened}>
        <Navigation onChoose={menu.close} />
      </AppShell.Navbar>
      <AppShell.Main ref={main} tabIndex={-1}>
        <CrashGuard key={pathname}>
          <Outlet />
        </CrashGuard>
      </AppShell.Main>
    </AppShell>
  );
}
