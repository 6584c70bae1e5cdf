// CompressionStream and DecompressionStream.
import { viewOf } from './bytes.ts';
import { defineInterface } from './idl.ts';
import {
  TransformStream,
  type ReadableStream,
  type TransformStreamDefaultController,
  type WritableStream,
} from './streams.unit.ts';
import { Codec, FLUSH, type Format } from './zlib.ts';

const FORMATS = ['gzip', 'deflate', 'deflate-raw'];

function makeTransform(compresses: boolean, format: unknown): TransformStream<unknown, Uint8Array> {
  if (!FORMATS.includes(`${format}`)) {
    const message = `The format '${format}' is not supported. These are: ${FORMATS.join(', ')}`;
    throw Object.assign(new TypeError(message), { code: 'ERR_INVALID_ARG_VALUE' });
  }
  const codec = new Codec(compresses, `${format}` as Format);

  function feed(
    input: Uint8Array,
    flush: number,
    out: TransformStreamDefaultController<Uint8Array>,
  ): void {
    const expected = codec.bytesRead + input.length;
    try {
      for (const chunk of codec.process(input, flush)) out.enqueue(chunk);
    } catch (cause) {
      const { message, code } = cause as Error & { code: string };
      throw Object.assign(new TypeError(message, { cause }), { code });
    }
    if (codec.bytesRead < expected)
      throw new TypeError('Trailing junk found after the end of the compressed stream');
  }

  return new TransformStream({
    transform: (chunk, out) => feed(viewOf(chunk, 'A chunk'), FLUSH.Z_NO_FLUSH, out),
    flush: (out) => feed(new Uint8Array(), FLUSH.Z_FINISH, out),
  });
}

function defineStream(name: string, compresses: boolean): new (format: string) => object {
  class Stream {
    readonly #transform: TransformStream<unknown, Uint8Array>;

    constructor(format: string) {
      this.#transform = makeTransform(compresses, format);
    }

    get readable(): ReadableStream<Uint8Array> {
      return this.#transform.readable;
    }
    get writable(): WritableStream<unknown> {
      return this.#transform.writable;
    }
  }
  defineInterface(Stream, name);
  return Stream;
}

export const CompressionStream = defineStream('CompressionStream', true);
export const DecompressionStream = defineStream('DecompressionStream', false);
