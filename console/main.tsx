import '@mantine/core/styles.css';
import '@mantine/notifications/styles.css';
import './styles.css';
import { MantineProvider } from '@mantine/core';
import { Notifications } from '@mantine/notifications';
import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { BrowserRouter } from 'react-router';
import { BASE } from './lib/base';
import { locale } from './lib/preferences';
import { queryClient } from './lib/queries';
import { Pages } from './pages';
import { SessionGate } from './shell/session-gate';
import { colours, theme } from './theme';

const nonce = document.querySelector<HTMLMetaElement>('meta[name=style-nonce]')!.content;
// Where the library that stops the page scrolling behind a dialog looks for it.
Object.assign(globalThis, { __webpack_nonce__: nonce });
document.documentElement.lang = locale;

createRoot(document.getElementById('root')!).render(
  <StrictMode>
    <MantineProvider theme={theme} cssVariablesResolver={colours} defaultColorScheme="auto" getStyleNonce={() => nonce}>
      <Notifications position="bottom-right" limit={3} />
      <QueryClientProvider client={queryClient}>
        <BrowserRouter basename={BASE.pathname}>
          <SessionGate>
            <Pages />
          </SessionGate>
        </BrowserRouter>
      </QueryClientProvider>
    </MantineProvider>
  </StrictMode>,
);
