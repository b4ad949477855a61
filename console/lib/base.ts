/** The console's root, with any prefix that a proxy serves it under. */
export const BASE = new URL(document.baseURI);

// The server's <base> is relative to the first address, and that changes as one moves about.
document.querySelector('base')!.href = BASE.href;
