// Blob and File.
import { host } from '../core/core.unit.ts';
import {
  concat,
  isBufferSource,
  native,
  utf8,
  viewOf,
  withoutBom,
  type ByteArray,
} from './bytes.ts';
import { defineInterface, isObject, showing, toWellFormed } from './idl.ts';
import type { ReadableStream } from './streams.unit.ts';

interface BlobOptions {
  type?: string;
  endings?: 'transparent' | 'native';
}

let contentOf: (blob: Blob) => ByteArray;

/** The blob's own bytes, not a copy, so the caller must not change them. */
export const bytesOf = (blob: Blob): ByteArray => contentOf(blob);

export class Blob {
  readonly #bytes: ByteArray;
  readonly #type: string;

  static {
    contentOf = (blob) => blob.#bytes;
  }

  constructor(parts: Iterable<unknown> = [], options?: BlobOptions | null) {
    if (!isObject(parts) || !(Symbol.iterator in parts))
      throw new TypeError('The parts must be an array');
    const { type = '', endings = 'transparent' } = options ?? {};
    if (endings !== 'transparent' && endings !== 'native') {
      throw new TypeError('endings must be one of: transparent, native');
    }
    const toBytes = (part: unknown): Uint8Array => {
      if (part instanceof Blob) return part.#bytes;
      if (isBufferSource(part)) return viewOf(part);
      return utf8(endings === 'native' ? `${part}`.replaceAll('\r\n', '\n') : `${part}`);
    };
    this.#bytes = concat(Array.from(parts, toBytes));
    this.#type = /[^ -~]/.test(type) ? '' : `${type}`.toLowerCase();
  }

  get size(): number {
    return this.#bytes.length;
  }
  get type(): string {
    return this.#type;
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async text(): Promise<string> {
    return withoutBom(native.decodeUtf8(this.#bytes));
  }
  async bytes(): Promise<ByteArray> {
    return this.#bytes.slice();
  }
  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.#bytes.slice().buffer;
  }

  stream(): ReadableStream<Uint8Array> {
    return loadUnit<typeof import('./streams.unit.ts')>('streams').streamOf(this.#bytes);
  }
}
defineInterface(Blob, 'Blob', showing('size', 'type'));

export class File extends Blob {
  readonly #name: string;
  readonly #lastModified: number;

  constructor(
    parts: Iterable<unknown>,
    name: string,
    options?: BlobOptions & { lastModified?: number },
  ) {
    if (arguments.length < 2) throw new TypeError('A File needs its parts and a name');
    super(parts, options);
    this.#name = toWellFormed(name);
    this.#lastModified =
      Math.trunc(+(options?.lastModified ?? host.timeOrigin() + host.now())) || 0;
  }

  get name(): string {
    return this.#name;
  }
  get lastModified(): number {
    return this.#lastModified;
  }
}
defineInterface(File, 'File', showing('size', 'type', 'name', 'lastModified'));
