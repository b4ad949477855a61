// A list of dates: one to a line, or one to a row of a table that a spreadsheet has saved as text.
import Papa from 'papaparse';
import { show } from '../task/check-values';
import {
  DATE_ORDERS,
  dateAtStart,
  type DateOrder,
  possibleOrders,
  resolveDate,
  type WrittenDate,
} from './written-date';

/** Both ends are included. */
export interface DateEntry {
  first: string;
  last: string;
  /** The words beside it. */
  label: string;
  /** Where it stands, for messages. */
  place: string;
}

interface Row {
  line: number;
  text: string;
  /** Each is one date, or the two ends of a range. */
  spans: WrittenDate[][];
  onlyDates: boolean;
}

const RANGE = /^(?:\.\.|[-~–—至到]|to\b|through\b) */i;
const TOTAL = /^(?:(?:grand |sub)?totals?|sum|count)\b|^(?:合计|总计|共)/i;
/** Text that may hold a day in a form that is not understood, and so must not be passed over as a title. */
const DAY_NUMBER = /(?<!\d)(?:\d{1,3}|\d{5,})(?!\d)/;

export function readDateList(content: string, order?: DateOrder): DateEntry[] {
  const rows = rowsOf(content);
  const start = rows.findIndex(({ spans }) => spans.length > 0);
  const above = start < 0 ? rows : rows.slice(0, start);
  // Whatever stands above a table's header is its title, numbers and all.
  const header = start < 0 ? -1 : above.findLastIndex(({ text }) => !DAY_NUMBER.test(text));
  const strays = [
    ...above.slice(header + 1).filter(({ text }) => DAY_NUMBER.test(text)),
    ...rows
      .slice(above.length)
      .filter(({ spans, text }) => spans.length === 0 && text !== above[header]?.text && !TOTAL.test(text)),
  ];
  if (strays[0]) throw new Error(`line ${strays[0].line}: ${noDateIn(strays[0].text)}`);

  const written = rows.flatMap(({ spans }) => spans.flat());
  const orders = order ? [order] : possibleOrders(written);
  return rows.flatMap((row) => {
    try {
      // With no order that suits the whole file, each date must speak for itself.
      return entriesOf(row, orders.length > 0 ? orders : DATE_ORDERS);
    } catch (error) {
      throw new Error(`line ${row.line}: ${(error as Error).message}`, { cause: error });
    }
  });
}

function entriesOf({ line, text, spans, onlyDates }: Row, orders: readonly DateOrder[]): DateEntry[] {
  if (spans.length === 2 || (spans.length > 2 && !onlyDates)) {
    const [one, other] = spans.map(([date]) => date!.text);
    throw new Error(
      `it has ${spans.length} dates. For a range write ${one}..${other}; otherwise give each its own line.`,
    );
  }
  return spans.map((span) => {
    const [first, last = first] = span.map((date) => resolveDate(date, orders)) as [string, string?];
    if (last < first) throw new Error(`the range ends on ${last}, before it begins`);
    return { first, last, label: text, place: `line ${line}` };
  });
}

function noDateIn(text: string): string {
  const advice = text.includes('\uFFFD')
    ? 'The file is not UTF-8: save it as that, or give --encoding.'
    : /(?<!\d)[3-6]\d{4}(?!\d)/.test(text)
      ? "If that is a spreadsheet's day number, format the column as dates."
      : 'Begin the line or a cell with one such as 2030-01-31, or put # before the line.';
  return `no date can be read in ${show(text)}. ${advice}`;
}

/** Leaves out blank rows and comments. */
function rowsOf(content: string): Row[] {
  const text = content
    .normalize('NFKC')
    .replace(/\r\n?/g, '\n')
    .replace(/[\u200b\ufeff\x1a]/g, '')
    .replace(/[\u2010-\u2013\u2212]/g, '-')
    // The comma of "January 1, 2030" parts no cells.
    .replace(/\b([a-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?), ?(?=\d{4}\b)/gi, '$1 ')
    // Only dates are read, so it does not matter which mark parts the cells, nor that a label is cut at one.
    .replace(/[;\t|、]/g, ',');
  const { data, errors } = Papa.parse<string[]>(text, { delimiter: ',', newline: '\n' });

  let next = 1;
  return data.flatMap((raw, index) => {
    const line = next;
    next += raw.join().split('\n').length;
    if (errors.some(({ row }) => row === index)) throw new Error(`line ${line}: a quotation mark is not closed`);
    const cells = raw.map((cell) => cell.replace(/^[\s"'=*•]+|^- |[\s"']+$/g, '')).filter((cell) => cell !== '');
    if (cells.length === 0 || /^(?:#(?!$)|\/\/)/.test(cells[0]!) || cells.join() === '#') return [];
    const spans = cells.flatMap(spansIn);
    return { line, text: cells.join(', '), spans, onlyDates: cells.every((cell) => dateAtStart(cell)) };
  });
}

function spansIn(cell: string): WrittenDate[][] {
  const spans: WrittenDate[][] = [];
  for (let date = dateAtStart(cell); date; date = dateAtStart(date.rest)) {
    const after: string = date.rest.replace(RANGE, '');
    const last: WrittenDate | undefined = after === date.rest ? undefined : dateAtStart(after);
    // "2030-10-01 - 07" is a range whose end cannot be read, and must not pass for one day.
    if (!last && after !== date.rest && /^\d/.test(after)) return [];
    spans.push(last ? [date, last] : [date]);
    date = last ?? date;
  }
  return spans;
}
