import { concat, unfinishedUtf16, unfinishedUtf8, viewOf } from '../web/bytes.ts';
import { encodingNamed, type Encoding } from './encodings.ts';

const unfinishedBase64 = (bytes: Uint8Array): number => bytes.length % 3;

/** How many bytes at the end of a chunk must wait for the next. */
const UNFINISHED: Record<string, ((bytes: Uint8Array) => number) | undefined> = {
  utf8: unfinishedUtf8,
  utf16le: unfinishedUtf16,
  base64: unfinishedBase64,
  base64url: unfinishedBase64,
};

class StringDecoder {
  readonly encoding: string;
  readonly #encoding: Encoding;
  #held = new Uint8Array();

  constructor(encoding?: string) {
    this.#encoding = encodingNamed(encoding);
    this.encoding = this.#encoding.name;
  }

  write(chunk: string | ArrayBufferView): string {
    if (typeof chunk === 'string') return chunk;
    const bytes = concat([this.#held, viewOf(chunk)]);
    const end = bytes.length - (UNFINISHED[this.encoding]?.(bytes) ?? 0);
    this.#held = bytes.slice(end);
    return this.#encoding.decode(bytes.subarray(0, end));
  }

  end(chunk: string | ArrayBufferView = ''): string {
    const text = this.write(chunk) + this.#encoding.decode(this.#held);
    this.#held = new Uint8Array();
    return text;
  }
}

export default { StringDecoder };
