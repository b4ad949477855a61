import { createTheme, type CSSVariablesResolver } from '@mantine/core';
import { common } from './ui/words';

export const theme = createTheme({
  primaryColor: 'indigo',
  primaryShade: { light: 8, dark: 7 },
  defaultRadius: 'sm',
  cursorType: 'pointer',
  respectReducedMotion: true,
  fontFamily:
    '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, Arial, "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif',
  lineHeights: { md: '1.45' },
  headings: { fontWeight: '600', sizes: { h1: { fontSize: '1.4rem' }, h2: { fontSize: '0.95rem' } } },
  components: {
    Anchor: { defaultProps: { inherit: true } },
    Text: { defaultProps: { size: 'sm' } },
    Badge: { defaultProps: { variant: 'light', radius: 'sm', tt: 'none', fw: 600, fz: 12, miw: 'max-content' } },
    InputWrapper: { defaultProps: { inputWrapperOrder: ['label', 'input', 'description', 'error'] } },
    Modal: { defaultProps: { closeButtonProps: { 'aria-label': common.close } } },
  },
});

/** The kit's dimmed text is too faint to read at small sizes, and its dark tints are too loud for a whole banner. */
export const colours: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    '--mantine-color-dimmed': '#636b74',
    '--mantine-color-placeholder': '#868e96',
    '--page': '#f6f7f9',
    '--line': '#e3e6ea',
    '--bad': '#c92a2a',
    '--warn': '#a85400',
  },
  dark: {
    '--mantine-color-dimmed': '#a0a3a8',
    '--mantine-color-anchor': '#91a7ff',
    '--mantine-color-placeholder': '#8b8e93',
    '--mantine-color-red-light': '#472526',
    '--mantine-color-indigo-light': '#272e4d',
    '--page': '#1b1b1c',
    '--line': '#39393b',
    '--bad': '#ff8787',
    '--warn': '#ffc078',
  },
});
