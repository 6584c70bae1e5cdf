// One compression or decompression, on src/worker/natives/zlib.c.
import type { ByteArray } from './bytes.ts';

type Handle = object;

interface Natives {
  /** `windowBits` also selects the format, as in zlib. */
  open(
    compresses: boolean,
    windowBits: number,
    level: number,
    memLevel: number,
    strategy: number,
  ): Handle;
  /** One call of `deflate` or `inflate`. */
  step(
    stream: Handle,
    input: Uint8Array,
    output: Uint8Array,
    flush: number,
  ): [status: number, read: number, written: number, message: string];
  /** Returns whether zlib took the dictionary. */
  setDictionary(stream: Handle, dictionary: Uint8Array): boolean;
  crc32(bytes: Uint8Array, value: number): number;
}

const zlib = loadNatives<Natives>('zlib');
export const { crc32 } = zlib;

export const FLUSH = {
  Z_NO_FLUSH: 0,
  Z_PARTIAL_FLUSH: 1,
  Z_SYNC_FLUSH: 2,
  Z_FULL_FLUSH: 3,
  Z_FINISH: 4,
  Z_BLOCK: 5,
};
export const STATUS = {
  Z_OK: 0,
  Z_STREAM_END: 1,
  Z_NEED_DICT: 2,
  Z_ERRNO: -1,
  Z_STREAM_ERROR: -2,
  Z_DATA_ERROR: -3,
  Z_MEM_ERROR: -4,
  Z_BUF_ERROR: -5,
  Z_VERSION_ERROR: -6,
};

/** `auto` reads either `gzip` or `deflate`. */
export type Format = 'gzip' | 'deflate' | 'deflate-raw' | 'auto';

export interface Settings {
  level?: number;
  windowBits?: number;
  memLevel?: number;
  strategy?: number;
  chunkSize?: number;
  dictionary?: Uint8Array;
}

const GZIP_MAGIC = 0x1f;

function failure(errno: number, message: string): Error {
  const [code] = Object.entries(STATUS).find(([, status]) => status === errno)!;
  return Object.assign(new Error(message || 'zlib error'), { errno, code });
}

export class Codec {
  /** How much input it has taken. What follows the end of compressed data is not taken. */
  bytesRead = 0;
  readonly #compresses: boolean;
  readonly #settings: Settings;
  readonly #output: ByteArray;
  #format: Format;
  #stream: Handle;

  constructor(compresses: boolean, format: Format, settings: Settings = {}) {
    this.#compresses = compresses;
    this.#format = format;
    this.#settings = settings;
    this.#output = new Uint8Array(settings.chunkSize ?? 16 * 1024);
    this.#stream = this.#open();
  }

  #open(): Handle {
    const { level = -1, memLevel = 8, strategy = 0, dictionary } = this.#settings;
    // zlib cannot compress with a window of 8 bits, and for the usual format takes 9 itself.
    const bits = Math.max(this.#settings.windowBits || 15, this.#compresses ? 9 : 8);
    const windowBits = { gzip: bits + 16, deflate: bits, 'deflate-raw': -bits, auto: bits + 32 }[
      this.#format
    ];
    const stream = zlib.open(this.#compresses, windowBits, level, memLevel, strategy);
    if (dictionary && (this.#compresses || this.#format === 'deflate-raw'))
      zlib.setDictionary(stream, dictionary);
    return stream;
  }

  reset(): void {
    this.#stream = this.#open();
  }

  #supplyDictionary(): void {
    const { dictionary } = this.#settings;
    if (dictionary && zlib.setDictionary(this.#stream, dictionary)) return;
    throw failure(STATUS.Z_NEED_DICT, dictionary ? 'Bad dictionary' : 'Missing dictionary');
  }

  /** Yields the output a chunk at a time, so that the caller can stop between chunks. */
  *process(input: Uint8Array, flush: number): Generator<ByteArray, void> {
    if (this.#format === 'auto' && !this.bytesRead && input[0] === GZIP_MAGIC)
      this.#format = 'gzip';
    for (;;) {
      const [status, read, written, message] = zlib.step(this.#stream, input, this.#output, flush);
      input = input.subarray(read);
      this.bytesRead += read;
      if (status < 0 && status !== STATUS.Z_BUF_ERROR) throw failure(status, message);
      if (written) yield this.#output.slice(0, written);

      if (status === STATUS.Z_NEED_DICT) {
        this.#supplyDictionary();
      } else if (status === STATUS.Z_STREAM_END) {
        // A gzip file may hold several members, and be padded with zeros.
        if (this.#compresses || this.#format !== 'gzip' || !input[0]) return;
        this.reset();
      } else if (written < this.#output.length) {
        if (flush === FLUSH.Z_FINISH) throw failure(STATUS.Z_BUF_ERROR, 'unexpected end of file');
        return;
      }
    }
  }
}
