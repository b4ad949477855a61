import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { TOKEN } from '../support/belfry';
import { program } from '../support/system';

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

let browser: Promise<Browser> | undefined;
afterAll(async () => (await browser)?.close());

/** A new tab. Its test fails if a script throws, the page breaks its own policy, or another origin is asked for. */
export async function openPage(url: string, options: BrowserContextOptions = {}): Promise<Page> {
  browser ??= chromium.launch({ executablePath: program('chromium'), args: FLAGS });
  const context = await (
    await browser
  ).newContext({ locale: 'en-US', timezoneId: 'UTC', reducedMotion: 'reduce', ...options });
  context.setDefaultTimeout(30_000);
  const page = await context.newPage();

  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('request', (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
  // The browser also reports each refused API call, and some tests mean to be refused.
  page.on(
    'console',
    (message) =>
      message.type() === 'error' &&
      !message.text().startsWith('Failed to load resource') &&
      faults.push(message.text()),
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });

  await page.goto(url);
  return page;
}

export async function logIn(page: Page, name = 'admin', password = TOKEN): Promise<void> {
  await page.locator('[name=name]').fill(name);
  await page.locator('[name=password]').fill(password);
  await page.keyboard.press('Enter');
  await page.getByRole('banner').waitFor();
}

export async function openAsAdmin(url: string, options?: BrowserContextOptions): Promise<Page> {
  const page = await openPage(url, options);
  await logIn(page);
  return page;
}

export const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });
export const link = (within: Page | Locator, name: string) => within.getByRole('link', { name, exact: true });
export const panel = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
export const field = (within: Page | Locator, label: string) =>
  within.getByLabel(new RegExp(`^${label}( \\(.*\\))?( \\*)?$`)).and(within.locator('input, select, textarea'));

/** Waits until the text is on show. */
export function sees(within: Page | Locator, text: string | RegExp): Promise<void> {
  return within.getByText(text).filter({ visible: true }).first().waitFor();
}

export function runShows(page: Page, status: string): Promise<void> {
  return sees(page.getByRole('status'), status);
}
