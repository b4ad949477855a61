/** Items by time. Those of one time share a list, so that a burst costs one step of the heap. */
export class TimeQueue<Item> {
  private readonly heap: number[] = [];
  private readonly items = new Map<number, Item[]>();

  /** The earliest time, or Infinity. */
  get next(): number {
    return this.heap[0] ?? Infinity;
  }

  /** The earliest items, in the order in which they were added. */
  peek(): readonly Item[] {
    return this.items.get(this.next) ?? [];
  }

  /** Visits the times up to `until`, in no order, and returns the earliest later one. */
  visit(until: number, action: (items: readonly Item[]) => void, at: number = 0): number {
    const time = this.heap[at] ?? Infinity;
    if (time > until) return time;
    action(this.items.get(time)!);
    return Math.min(this.visit(until, action, 2 * at + 1), this.visit(until, action, 2 * at + 2));
  }

  add(time: number, item: Item): void {
    const list = this.items.get(time);
    if (list) return void list.push(item);
    this.items.set(time, [item]);
    const { heap } = this;
    let at = heap.length;
    for (; at > 0 && heap[(at - 1) >> 1]! > time; at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1]!;
    heap[at] = time;
  }

  /** Removes the earliest items. */
  take(): readonly Item[] {
    const { heap } = this;
    const list = this.peek();
    this.items.delete(this.next);
    const last = heap.pop()!;
    if (heap.length === 0) return list;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && heap[child + 1]! < heap[child]!) child++;
      if (heap[child]! >= last) break;
      heap[at] = heap[child]!;
      at = child;
    }
    heap[at] = last;
    return list;
  }
}
