import type { Ticket } from '../../store/hosted-tables';
import type { LogRow } from '../../store/tables';
import { LIMITS } from '../../task/limits';
import { storableText } from '../../worker/encode';
import { type ExecutorClient, REPLY_BYTES, ReplyTooLong } from './client';

const LAST_LINE = LIMITS.logLinesPerAttempt;

/**
 * How far one attempt's log has been copied from its executor. Lines keep the executor's numbers, so a server that takes
 * over and starts again from the first stores none twice.
 */
export class LogCopy {
  private next = 1;

  constructor(readonly ticket: Ticket) {}

  /** Adds the lines that are new to `rows`. */
  async read(client: ExecutorClient, now: number, rows: LogRow[]): Promise<void> {
    const { runId, attempt } = this.ticket;
    const add = (line: number, level: LogRow['level'], text: string): unknown =>
      rows.push({ runId, attempt, line, at: Math.floor(now), level, message: storableText(text) });
    const giveUp = (why: string): void => {
      add(LAST_LINE + 1, 'warn', `[further lines are only on the executor: ${why}]`);
      this.next = Infinity;
    };

    try {
      for (let more = this.next < Infinity; more;) {
        const { lines, to, isEnd } = await client.log(this.ticket, this.next);
        lines.slice(0, LAST_LINE + 1 - this.next).forEach((line, index) => add(this.next + index, 'info', plain(line)));
        this.next = Math.max(to + 1, this.next + lines.length);
        if (this.next > LAST_LINE + 1) return giveUp(`an attempt may log ${LAST_LINE}`);
        more = !isEnd;
      }
    } catch (error) {
      if (!(error instanceof ReplyTooLong)) throw error;
      giveUp(`they come to more than ${REPLY_BYTES} bytes at once`);
    }
  }
}

/** Java executors write for a console that shows HTML. */
function plain(line: string): string {
  return line.replaceAll('<br>', '\n');
}
