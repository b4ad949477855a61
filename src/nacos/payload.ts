// The one protobuf message of Nacos's gRPC service, in gRPC's framing. Every field that we use is length-delimited:
//
//   Payload { 2: Metadata { 3: type, 7: headers (entries of { 1: key, 2: value }) }, 3: Any { 2: JSON text } }

export interface Payload {
  /** The Java class name, such as `InstanceRequest`. */
  type: string;
  body: Record<string, unknown>;
}

const FRAME_HEADER_BYTES = 5;
/** Above Nacos's own limit of 10 MB on a message. */
const MAX_FRAME_BYTES = 16 * 1024 * 1024;
const LENGTH_DELIMITED = 2;

export function encodeFrame(type: string, body: object, headers: Record<string, string> = {}): Buffer {
  const entries = Object.entries(headers).map(([key, value]) => field(7, field(1, key), field(2, value)));
  const payload = [field(2, field(3, type), ...entries), field(3, field(2, JSON.stringify(body)))];
  const frame = Buffer.concat([Buffer.alloc(FRAME_HEADER_BYTES), ...payload]);
  frame.writeUInt32BE(frame.length - FRAME_HEADER_BYTES, 1);
  return frame;
}

/** Turns the chunks of one stream into its messages. Throws on bytes that are not Nacos's. */
export class FrameReader {
  private chunks: Buffer[] = [];
  private size = 0;
  private needed = FRAME_HEADER_BYTES;

  push(chunk: Buffer): Payload[] {
    this.chunks.push(chunk);
    this.size += chunk.length;
    const payloads: Payload[] = [];
    while (this.size >= this.needed) {
      const bytes = this.chunks.length === 1 ? this.chunks[0]! : Buffer.concat(this.chunks);
      this.chunks = [bytes];
      this.needed = FRAME_HEADER_BYTES + bytes.readUInt32BE(1);
      if (bytes[0] !== 0 || this.needed > MAX_FRAME_BYTES) throw new Error('the reply is not a Nacos gRPC message');
      if (this.size < this.needed) break;
      payloads.push(decode(bytes.subarray(FRAME_HEADER_BYTES, this.needed)));
      this.chunks = [bytes.subarray(this.needed)];
      this.size -= this.needed;
      this.needed = FRAME_HEADER_BYTES;
    }
    return payloads;
  }
}

function decode(payload: Buffer): Payload {
  return {
    type: find(find(payload, 2), 3).toString(),
    body: JSON.parse(find(find(payload, 3), 2).toString()) as Record<string, unknown>,
  };
}

function field(number: number, ...parts: (Buffer | string)[]): Buffer {
  const value = Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)));
  const prefix = [(number << 3) | LENGTH_DELIMITED];
  let length = value.length;
  for (; length > 0x7f; length >>>= 7) prefix.push((length & 0x7f) | 0x80);
  return Buffer.concat([Buffer.from([...prefix, length]), value]);
}

function find(message: Buffer, number: number): Buffer {
  let at = 0;
  const varint = (): number => {
    for (let value = 0, scale = 1; ; scale *= 0x80) {
      const byte = message.readUInt8(at++);
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
  };
  while (at < message.length) {
    const tag = varint();
    if ((tag & 7) !== LENGTH_DELIMITED) break;
    const length = varint();
    if (tag >>> 3 === number) return message.subarray(at, at + length);
    at += length;
  }
  throw new Error('the reply is not a Nacos gRPC message');
}
