// fs.ReadStream and fs.WriteStream.
import type { Done, Readable, Writable } from 'readable-stream/lib/stream.js';
import { Buffer } from '../node/buffer-class.unit.ts';
import { callableBase, asFunction } from '../node/inheritance.ts';
import { Stream } from '../node/node-stream.unit.ts';
import { concat } from '../web/bytes.ts';
import { checkOffset, flagsOf, modeOf, optionsOf, pathOf, type Options } from './arguments.ts';
import { OpenFile } from './fs.unit.ts';
import { runAsync, type Content } from './steps.ts';

interface StreamOptions extends Options {
  flags?: string;
  /** A descriptor or a FileHandle, to use in place of the path. */
  fd?: number | { fd: number; close(): Promise<void> };
  start?: number;
  end?: number;
  autoClose?: boolean;
  decodeStrings?: boolean;
  defaultEncoding?: string;
}

interface Chunk {
  chunk: string | Uint8Array;
  encoding: string;
}

/** The stream reports an aborted signal as an event, once it is fully constructed. */
function streamOptionsOf(given?: StreamOptions | string): StreamOptions {
  if (typeof given !== 'object') return optionsOf(given);
  return { ...optionsOf({ ...given, signal: undefined }), signal: given?.signal };
}

/** The position is undefined to read or write at the file's own position. */
const POSITION = Symbol('position');
const FILE = Symbol('file');

/** What both kinds of stream have: a file, from its opening to its closing. */
interface FileStream {
  readonly path: string | undefined;
  [FILE]: OpenFile | undefined;
  [POSITION]: number | undefined;
}

function withFile<Base extends Readable | Writable>(
  base: new (options: object) => Base,
  usualFlags: string,
): new (path: unknown, options: StreamOptions) => Base & FileStream {
  return class extends callableBase(base as typeof Stream.Readable) implements FileStream {
    readonly path: string | undefined;
    [FILE]: OpenFile | undefined;
    [POSITION]: number | undefined;
    readonly #options: StreamOptions;
    readonly #flags: number;

    constructor(path: unknown, options: StreamOptions) {
      // Bad arguments must throw before `super`, which schedules `_construct`.
      const flags = flagsOf(options.flags ?? usualFlags);
      const file = OpenFile.isDescriptor(options.fd) ? OpenFile.of(options.fd, 'open') : undefined;
      const name = file ? undefined : pathOf(path);
      const start = options.start === undefined ? undefined : checkOffset('start', options.start);
      super({ ...options, signal: undefined, autoDestroy: options.autoClose !== false });
      this.path = name;
      this[FILE] = file;
      this[POSITION] = start;
      this.#options = options;
      this.#flags = flags;
      if (options.signal) Stream.addAbortSignal(options.signal, this);
    }

    get fd(): number | null {
      return this[FILE]?.fd ?? null;
    }
    get pending(): boolean {
      return !this[FILE];
    }

    _construct(done: Done): void {
      if (this[FILE]) return done();
      runAsync(OpenFile.open(this.path!, this.#flags, modeOf(this.#options.mode))).then((file) => {
        this[FILE] = file;
        done();
        this.emit('open', file.fd);
        this.emit('ready');
      }, done);
    }

    _destroy(error: unknown, done: Done): void {
      const { fd } = this.#options;
      if (typeof fd === 'object' && fd) void fd.close();
      this[FILE]?.close();
      this[FILE] = undefined;
      done(error);
    }
  } as never;
}

class ReadStream extends withFile(Stream.Readable, 'r') {
  bytesRead = 0;
  /** How many bytes are left up to the option `end`. */
  #left: number;

  constructor(path: unknown, given?: StreamOptions | string) {
    const options = streamOptionsOf(given);
    const { start = 0, end = Infinity } = options;
    if (end !== Infinity) checkOffset('start', start, checkOffset('end', end));
    super(path, options);
    this.#left = end - start + 1;
  }

  override _read(size: number): void {
    if (this.#left === 0) return void this.push(null);
    runAsync(this[FILE]!.read(Math.min(size, this.#left), this[POSITION])).then(
      (bytes) => {
        if (this[POSITION] !== undefined) this[POSITION] += bytes.length;
        this.bytesRead += bytes.length;
        this.#left -= bytes.length;
        this.push(bytes.length ? Buffer.from(bytes.buffer) : null);
      },
      (error) => this.destroy(error),
    );
  }

  close(callback?: Done): void {
    if (callback) Stream.finished(this, {}, callback);
    this.destroy();
  }
}

/** Text stays text until it is written: a Buffer for each short line would take far more memory. */
function join(chunks: Chunk[]): Content {
  const isText = ({ chunk, encoding }: Chunk): boolean =>
    typeof chunk === 'string' && encoding === 'utf8';
  if (chunks.every(isText)) return chunks.map(({ chunk }) => chunk).join('');
  return concat(
    chunks.map(({ chunk, encoding }) =>
      typeof chunk === 'string' ? Buffer.from(chunk, encoding) : chunk,
    ),
  );
}

class WriteStream extends withFile(Stream.Writable, 'w') {
  bytesWritten = 0;

  constructor(path: unknown, given?: StreamOptions | string) {
    const options = streamOptionsOf(given);
    super(path, { ...options, decodeStrings: false, defaultEncoding: options.encoding ?? 'utf8' });
  }

  /**
   * A program that writes a million lines without waiting for `drain` would queue a million
   * records. So plain text is added to the text that waits last in readable-stream's queue.
   */
  override write(chunk: unknown, ...rest: never[]): boolean {
    const state = this._writableState;
    const last = state.buffered.at(-1);
    const joins = typeof chunk === 'string' && rest.length === 0 && typeof last?.chunk === 'string';
    if (!joins || last.encoding !== 'utf8' || state.defaultEncoding !== 'utf8' || !this.writable)
      return super.write(chunk, ...rest);
    last.chunk += chunk;
    state.length += chunk.length;
    state.needDrain ||= state.length >= state.highWaterMark;
    return state.length < state.highWaterMark;
  }

  _writev(chunks: Chunk[], done: Done): void {
    runAsync(this[FILE]!.write(join(chunks), this[POSITION])).then((count) => {
      if (this[POSITION] !== undefined) this[POSITION] += count;
      this.bytesWritten += count;
      done();
    }, done);
  }

  close(callback?: Done): void {
    Stream.finished(this, {}, (error) => {
      this.destroy();
      callback?.(error);
    });
    this.end();
  }
}

const [CallableReadStream, CallableWriteStream] = [asFunction(ReadStream), asFunction(WriteStream)];
export { CallableReadStream as ReadStream, CallableWriteStream as WriteStream };
