import { createReadStream } from 'node:fs';

/** A UTF-8 file, or standard input for `-`. */
export async function readText(path: string, limitBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > limitBytes) throw new Error(`${path} is over the limit of ${limitBytes} bytes`);
    chunks.push(chunk);
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch (error) {
    throw new Error(`${path} is not UTF-8 text. Save it as UTF-8.`, { cause: error });
  }
}
