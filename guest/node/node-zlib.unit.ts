// node:zlib: gzip and deflate, as functions and as streams.
import type { Done } from 'readable-stream/lib/stream.js';
import { afterLatestCall, afterMicrotasks, defineHidden, timers } from '../core/core.unit.ts';
import { isBufferSource, utf8, viewOf, type ByteArray } from '../web/bytes.ts';
import { Codec, crc32, FLUSH, STATUS, type Format, type Settings } from '../web/zlib.ts';
import { Buffer } from './buffer-class.unit.ts';
import { checkFunction, checkInteger, checkNumber, withCode, wrongType } from './errors.ts';
import { callableBase, asFunction } from './inheritance.ts';
import { Stream } from './node-stream.unit.ts';

interface Options extends Settings {
  flush?: number;
  finishFlush?: number;
  maxOutputLength?: number;
  info?: boolean;
}

type Kind = [compresses: boolean, format: Format];

const KINDS: Record<string, Kind> = {
  Deflate: [true, 'deflate'],
  DeflateRaw: [true, 'deflate-raw'],
  Gunzip: [false, 'gzip'],
  Gzip: [true, 'gzip'],
  Inflate: [false, 'deflate'],
  InflateRaw: [false, 'deflate-raw'],
  Unzip: [false, 'auto'],
};

/** The least and the most of each numeric option. */
const RANGES = {
  chunkSize: [64, Infinity],
  finishFlush: [0, 5],
  flush: [0, 5],
  level: [-1, 9],
  maxOutputLength: [1, Infinity],
  memLevel: [1, 9],
  strategy: [0, 4],
  windowBits: [8, 15],
};

// prettier-ignore
const constants = Object.freeze({
  ...FLUSH, ...STATUS,
  Z_NO_COMPRESSION: 0, Z_BEST_SPEED: 1, Z_BEST_COMPRESSION: 9, Z_DEFAULT_COMPRESSION: -1,
  Z_DEFAULT_STRATEGY: 0, Z_FILTERED: 1, Z_HUFFMAN_ONLY: 2, Z_RLE: 3, Z_FIXED: 4,
  Z_MIN_WINDOWBITS: 8, Z_MAX_WINDOWBITS: 15, Z_DEFAULT_WINDOWBITS: 15,
  Z_MIN_CHUNK: 64, Z_MAX_CHUNK: Infinity, Z_DEFAULT_CHUNK: 16384,
  Z_MIN_MEMLEVEL: 1, Z_MAX_MEMLEVEL: 9, Z_DEFAULT_MEMLEVEL: 8,
  Z_MIN_LEVEL: -1, Z_MAX_LEVEL: 9, Z_DEFAULT_LEVEL: -1,
});

function toBytes(name: string, data: unknown): Uint8Array {
  if (typeof data === 'string') return utf8(data);
  if (isBufferSource(data)) return viewOf(data);
  throw wrongType(
    name,
    'of type string or an instance of Buffer, TypedArray, DataView, or ArrayBuffer',
    data,
  );
}

function openCodec([compresses, format]: Kind, options: Options = {}): Codec {
  for (const [key, [least, most]] of Object.entries(RANGES)) {
    const value = options[key as keyof Options];
    const takesHeaderWindow = key === 'windowBits' && value === 0 && !compresses;
    if (value !== undefined && !takesHeaderWindow)
      checkNumber(`options.${key}`, value, least, most);
  }
  const dictionary = options.dictionary && toBytes('options.dictionary', options.dictionary);
  return new Codec(compresses, format, { ...options, dictionary });
}

function convert(codec: Codec, input: Uint8Array, options: Options = {}): unknown {
  const { finishFlush = FLUSH.Z_FINISH, maxOutputLength = Infinity } = options;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for (const chunk of codec.process(input, finishFlush)) {
    chunks.push(chunk);
    if ((size += chunk.length) <= maxOutputLength) continue;
    const message = `Cannot create a Buffer larger than ${maxOutputLength} bytes`;
    throw withCode('ERR_BUFFER_TOO_LARGE', new RangeError(message));
  }
  const buffer = Buffer.concat(chunks);
  return options.info ? { buffer, engine: { bytesWritten: codec.bytesRead } } : buffer;
}

/** The empty chunks that `flush` writes, each with its kind of flush. */
const flushMarks = new WeakMap<Uint8Array, number>();

class ZlibStream extends callableBase(Stream.Transform) {
  readonly #codec: Codec;
  readonly #options: Options;
  /** The output that is left from a chunk, while the reader has no room for more. */
  #suspended: [chunks: Iterator<ByteArray>, done: Done] | undefined;

  constructor(kind: Kind, options?: Options | null) {
    super({ ...options, flush: undefined, encoding: undefined, objectMode: false });
    this.#options = options ?? {};
    this.#codec = openCodec(kind, this.#options);
  }

  get bytesWritten(): number {
    return this.#codec.bytesRead;
  }

  /**
   * In Node a chunk waits for the thread pool, behind the file operations. Packages rely on that
   * pace: the unzipper of exceljs loses entries if it gets far ahead of the files that they go to.
   */
  #start(chunk: Uint8Array, flush: number, done: Done): void {
    const step = (): void => this.#pump(this.#codec.process(chunk, flush), done);
    afterMicrotasks(() => afterLatestCall('node:fs', step));
  }

  #pump(chunks: Iterator<ByteArray>, done: Done): void {
    for (;;) {
      let step;
      try {
        step = chunks.next();
      } catch (error) {
        return done(error);
      }
      if (step.done || this.destroyed) return done();
      if (!this.push(Buffer.from(step.value.buffer)))
        return void (this.#suspended = [chunks, done]);
    }
  }

  override _read(size: number): void {
    const suspended = this.#suspended;
    this.#suspended = undefined;
    if (suspended) this.#pump(...suspended);
    // The chunk may be done without a push, and then the next one must still be asked for.
    if (!this.#suspended) super._read(size);
  }

  _transform(chunk: Uint8Array, _encoding: string, done: Done): void {
    const flush = flushMarks.get(chunk) ?? this.#options.flush ?? FLUSH.Z_NO_FLUSH;
    this.#start(chunk, flush, done);
  }

  _flush(done: Done): void {
    this.#start(new Uint8Array(), this.#options.finishFlush ?? FLUSH.Z_FINISH, done);
  }

  flush(kind?: number | Done, callback?: Done): void {
    if (typeof kind === 'function') return this.flush(undefined, kind);
    if (this.writableEnded) return callback && Stream.finished(this, {}, () => callback());
    const mark = Buffer.alloc(0);
    flushMarks.set(mark, kind ?? FLUSH.Z_FULL_FLUSH);
    this.write(mark, callback);
  }

  reset(): void {
    this.#codec.reset();
  }

  close(callback?: Done): void {
    if (callback) Stream.finished(this, {}, () => callback());
    this.destroy();
  }
}

/** The class, the function that makes one, and the two one-call functions, under Node's names. */
function exportsFor(name: string, kind: Kind): object {
  class Named extends ZlibStream {
    constructor(options?: Options) {
      super(kind, options);
    }
  }
  Object.defineProperty(Named, 'name', { value: name });

  function withCallback(data: unknown, ...args: unknown[]): void {
    const callback = args.pop() as (error: unknown, result?: unknown) => void;
    checkFunction('callback', callback);
    const options = (args[0] ?? undefined) as Options | undefined;
    const [codec, input] = [openCodec(kind, options), toBytes('buffer', data)];
    try {
      timers.queueMicrotask(callback.bind(undefined, null, convert(codec, input, options)));
    } catch (error) {
      timers.queueMicrotask(() => callback(error));
    }
  }

  const verb = name[0].toLowerCase() + name.slice(1);
  return {
    [name]: asFunction(Named),
    [`create${name}`]: (options?: Options) => new Named(options),
    [verb]: withCallback,
    [`${verb}Sync`]: (data: unknown, options?: Options | null) =>
      convert(openCodec(kind, options ?? {}), toBytes('buffer', data), options ?? {}),
  };
}

const zlib: Record<string, unknown> = {
  codes: {
    ...STATUS,
    ...Object.fromEntries(Object.entries(STATUS).map(([code, errno]) => [errno, code])),
  },
  constants,
  crc32: (data: unknown, value = 0) =>
    crc32(toBytes('data', data), checkInteger('value', value, 0, 2 ** 32 - 1)),
};
// Older packages read the constants from the module itself.
for (const [name, value] of Object.entries(constants)) defineHidden(zlib, name, value);
for (const [name, kind] of Object.entries(KINDS)) Object.assign(zlib, exportsFor(name, kind));

// Packages promisify these as they load, so the functions exist, and throw when they are called.
for (const name of ['BrotliCompress', 'BrotliDecompress', 'ZstdCompress', 'ZstdDecompress']) {
  const verb = name[0].toLowerCase() + name.slice(1);
  for (const key of [`create${name}`, verb, `${verb}Sync`]) {
    zlib[key] = () => {
      throw new Error(`zlib.${key} is not supported. The formats are gzip and deflate`);
    };
  }
}

export default zlib;
