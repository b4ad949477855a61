import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';

export default defineConfig(({ command }) => ({
  // Relative to the page's <base>, which the server sets, so that one build works under any path prefix.
  base: './',
  plugins: [
    react(),
    command === 'serve' && { name: 'base', transformIndexHtml: (html) => html.replace('href="./"', 'href="/"') },
  ],
  logLevel: command === 'build' ? 'warn' : 'info',
  build: {
    outDir: '../dist/console',
    emptyOutDir: true,
    license: { fileName: 'LICENSES.md' },
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
  },
  server: { proxy: { '/api': process.env.BELFRY_URL ?? 'http://127.0.0.1:7300' } },
}));
