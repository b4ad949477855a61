// A document as YAML. JSON is YAML too.
import { Document, isScalar, LineCounter, parseAllDocuments, visit, type YAMLError } from 'yaml';
import type { TaskDocument } from '../protocol/documents';

const HINTS: Partial<Record<YAMLError['code'], string>> = {
  BAD_ALIAS: 'A value that begins with * needs quotes.',
  TAB_AS_INDENT: 'Indent with spaces.',
  TAG_RESOLVE_FAILED: 'A value that begins with ! needs quotes.',
};

export function writeYaml(document: TaskDocument): string {
  // Quoted as YAML 1.1 needs too, so that other tools do not read `no` or a date as something else.
  const yaml = new Document(document, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(yaml, {
    Scalar(_, node) {
      // The terminal's guard would escape these, which changes any other style of string.
      if (
        typeof node.value === 'string' &&
        /[^\P{Cc}\n]|[\p{Bidi_Control}\u2028\u2029\ufeff]|^[ \n]*\n[ \n]*$|^\n* /u.test(node.value)
      )
        node.type = 'QUOTE_DOUBLE';
    },
  });
  return yaml.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}

/** An error's message names the line. What the values mean is checked by the server. */
export function readYaml(given: string): unknown {
  // A lone CR ends a line in YAML, but not for the parser.
  const text = given.replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, { lineCounter, prettyErrors: false, merge: true }).filter(
    ({ contents, errors }) => errors.length > 0 || !(isScalar(contents) && contents.value === null),
  );
  const refuse = (offset: number, problem: string): never => {
    const { line } = lineCounter.linePos(offset);
    const hint = text.split('\n')[line - 1]?.includes('\u00a0') ? ' The line has a no-break space; retype it.' : '';
    throw new Error(`line ${line}: ${problem}${hint}`);
  };
  const [document, second] = documents;
  if (!document) throw new Error('It is empty');
  if (/^\s*```/.test(text)) throw new Error('It begins with a Markdown fence. Remove the lines with ```.');
  if (second) refuse(second.range[0], 'A second document begins here. Put everything in one.');

  const anchors = new Set<string | undefined>();
  visit(document, {
    Alias(_, { source, range }) {
      if (!anchors.has(source)) refuse(range![0], `${HINTS.BAD_ALIAS} Write a cron expression as "*/5 * * * *".`);
    },
    Value(_, node) {
      anchors.add(node.anchor);
      // As a number, 007 would reach a handler as 7, and 1.10 as 1.1.
      if (isScalar(node) && typeof node.value === 'number' && /^[-+]?0\d|^0[xo]|\.\d+0$/.test(node.source ?? ''))
        refuse(node.range![0], `${node.source} would be read as ${node.value}. Write that, or put it in quotes.`);
    },
  });
  for (const { pos, message, code } of [...document.errors, ...document.warnings])
    refuse(pos[0], `${message}. ${HINTS[code] ?? ''}`.trimEnd());
  return document.toJS({ maxAliasCount: 100_000 });
}
