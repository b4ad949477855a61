import { now } from './clock.js';

/** Handler starts, three numbers each: the task's index, when it was due and when it started. */
export type Starts = Float64Array;
export const FIELDS = 3;

const PAGE_LENGTH = FIELDS * 65_536;

/** What handlers write to. A start allocates nothing, so the ledger gives the garbage collector no work. */
export class Ledger {
  #full: Starts[] = [];
  #page = new Float64Array(PAGE_LENGTH);
  #length = 0;

  record(task: number, due: number, started = now()): void {
    this.#page[this.#length++] = task;
    this.#page[this.#length++] = due;
    this.#page[this.#length++] = started;
    if (this.#length < PAGE_LENGTH) return;
    this.#full.push(this.#page);
    this.#page = new Float64Array(PAGE_LENGTH);
    this.#length = 0;
  }

  /** Hands over the starts recorded since the last call. */
  drain(): Starts[] {
    const pages = [...this.#full.splice(0), this.#page.slice(0, this.#length)];
    this.#length = 0;
    return pages;
  }
}

export function forEachStart(pages: Starts[], visit: (task: number, due: number, started: number) => void): void {
  for (const page of pages) {
    for (let i = 0; i < page.length; i += FIELDS) visit(page[i]!, page[i + 1]!, page[i + 2]!);
  }
}
