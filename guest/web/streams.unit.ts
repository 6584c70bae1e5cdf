// The web's streams.
import { ReadableStream, TransformStream, type WritableStream } from 'web-streams-polyfill';
import { concat, utf8, viewOf, type BufferSource, type ByteArray } from './bytes.ts';
import type { DecoderOptions, TextDecoder } from './encoding.unit.ts';
import { defineInterface } from './idl.ts';

export {
  ByteLengthQueuingStrategy,
  CountQueuingStrategy,
  ReadableByteStreamController,
  ReadableStream,
  ReadableStreamBYOBReader,
  ReadableStreamBYOBRequest,
  ReadableStreamDefaultController,
  ReadableStreamDefaultReader,
  TransformStream,
  TransformStreamDefaultController,
  WritableStream,
  WritableStreamDefaultController,
  WritableStreamDefaultWriter,
} from 'web-streams-polyfill';

// The package takes only objects as iterables. Node also takes a string, by its characters.
const { from } = ReadableStream;
ReadableStream.from = ((source: Iterable<unknown>) =>
  from(typeof source === 'string' ? Object(source) : source)) as typeof from;

export class TextEncoderStream {
  /** The first half of a surrogate pair that ended the last chunk. */
  #held = '';
  readonly #stream = new TransformStream<unknown, Uint8Array>({
    transform: (chunk, out) => {
      const text = `${this.#held}${chunk}`;
      this.#held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
      const whole = text.slice(0, text.length - this.#held.length);
      if (whole) out.enqueue(utf8(whole));
    },
    flush: (out) => {
      if (this.#held) out.enqueue(utf8(this.#held));
    },
  });

  get encoding(): string {
    return 'utf-8';
  }
  get readable(): ReadableStream<Uint8Array> {
    return this.#stream.readable;
  }
  get writable(): WritableStream<unknown> {
    return this.#stream.writable;
  }
}
defineInterface(TextEncoderStream, 'TextEncoderStream');

export class TextDecoderStream {
  readonly #decoder: TextDecoder;
  readonly #stream = new TransformStream<BufferSource, string>({
    transform: (chunk, out) => {
      const text = this.#decoder.decode(viewOf(chunk, 'A chunk'), { stream: true });
      if (text) out.enqueue(text);
    },
    flush: (out) => {
      const text = this.#decoder.decode();
      if (text) out.enqueue(text);
    },
  });

  constructor(label?: string, options?: DecoderOptions) {
    const encoding = loadUnit<typeof import('./encoding.unit.ts')>('encoding');
    this.#decoder = new encoding.TextDecoder(label, options);
  }

  get encoding(): string {
    return this.#decoder.encoding;
  }
  get fatal(): boolean {
    return this.#decoder.fatal;
  }
  get ignoreBOM(): boolean {
    return this.#decoder.ignoreBOM;
  }
  get readable(): ReadableStream<string> {
    return this.#stream.readable;
  }
  get writable(): WritableStream<BufferSource> {
    return this.#stream.writable;
  }
}
defineInterface(TextDecoderStream, 'TextDecoderStream');

/** A stream of a copy of the bytes. */
export function streamOf(bytes: Uint8Array): ReadableStream<Uint8Array> {
  return new ReadableStream({
    type: 'bytes',
    start(controller) {
      if (bytes.length) controller.enqueue(bytes.slice());
      controller.close();
    },
  });
}

/** Whether the stream has been read from or cancelled. The standard has no public way to ask. */
export const isDisturbed = (stream: ReadableStream): boolean =>
  (stream as unknown as { _disturbed: boolean })._disturbed;

/** Leaves the stream locked, as reading a body does. */
export async function readAll(stream: ReadableStream): Promise<ByteArray> {
  const reader = stream.getReader();
  const chunks: Uint8Array[] = [];
  for (let step; !(step = await reader.read()).done;) {
    if (!(step.value instanceof Uint8Array)) throw new TypeError('Received non-Uint8Array chunk');
    chunks.push(step.value);
  }
  return concat(chunks);
}
