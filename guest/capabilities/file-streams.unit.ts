// fs.ReadStream and fs.WriteStream.
import type { Done } from 'readable-stream/lib/stream.js';
import { Buffer } from '../node/buffer-class.unit.ts';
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
}

interface Chunk {
  chunk: string | Uint8Array;
  encoding: string;
}

/** The file of one stream, from its opening to its closing. */
class Source {
  readonly path: string | undefined;
  file: OpenFile | undefined;
  /** Undefined to read or write at the file's own position. */
  position: number | undefined;
  readonly #options: StreamOptions;
  readonly #flags: number;

  constructor(path: unknown, options: StreamOptions, usualFlags: string) {
    this.#options = options;
    this.#flags = flagsOf(options.flags ?? usualFlags);
    if (OpenFile.isDescriptor(options.fd)) this.file = OpenFile.of(options.fd, 'open');
    else this.path = pathOf(path);
    if (options.start !== undefined) this.position = checkOffset('start', options.start);
  }

  open(stream: ReadStream | WriteStream, done: Done): void {
    if (this.file) return done();
    runAsync(OpenFile.open(this.path!, this.#flags, modeOf(this.#options.mode))).then((file) => {
      this.file = file;
      done();
      stream.emit('open', file.fd);
      stream.emit('ready');
    }, done);
  }

  close(): void {
    const { fd } = this.#options;
    if (typeof fd === 'object' && fd) void fd.close();
    this.file?.close();
    this.file = undefined;
  }

  advance(count: number): void {
    if (this.position !== undefined) this.position += count;
  }
}

/** The stream reports an aborted signal as an event, once it is fully constructed. */
function streamOptionsOf(given?: StreamOptions | string): StreamOptions {
  if (typeof given !== 'object') return optionsOf(given);
  return { ...optionsOf({ ...given, signal: undefined }), signal: given?.signal };
}

export class ReadStream extends Stream.Readable {
  bytesRead = 0;
  readonly path: string | undefined;
  readonly #source: Source;
  /** How many bytes are left up to the option `end`. */
  #left = Infinity;

  constructor(path: unknown, given?: StreamOptions | string) {
    const options = streamOptionsOf(given);
    const source = new Source(path, options, 'r');
    const { start = 0, end = Infinity } = options;
    if (end !== Infinity) checkOffset('start', start, checkOffset('end', end));
    super({ ...options, signal: undefined, autoDestroy: options.autoClose !== false });
    this.#source = source;
    this.#left = end - start + 1;
    this.path = source.path;
    if (options.signal) Stream.addAbortSignal(options.signal, this);
  }

  get fd(): number | null {
    return this.#source.file?.fd ?? null;
  }
  get pending(): boolean {
    return !this.#source.file;
  }

  _construct(done: Done): void {
    this.#source.open(this, done);
  }

  override _read(size: number): void {
    const source = this.#source;
    if (this.#left === 0) return void this.push(null);
    runAsync(source.file!.read(Math.min(size, this.#left), source.position)).then(
      (bytes) => {
        source.advance(bytes.length);
        this.bytesRead += bytes.length;
        this.#left -= bytes.length;
        this.push(bytes.length ? Buffer.from(bytes.buffer) : null);
      },
      (error) => this.destroy(error),
    );
  }

  _destroy(error: unknown, done: Done): void {
    this.#source.close();
    done(error);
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

export class WriteStream extends Stream.Writable {
  bytesWritten = 0;
  readonly path: string | undefined;
  readonly #source: Source;

  constructor(path: unknown, given?: StreamOptions | string) {
    const options = streamOptionsOf(given);
    const source = new Source(path, options, 'w');
    super({
      ...options,
      signal: undefined,
      autoDestroy: options.autoClose !== false,
      decodeStrings: false,
      defaultEncoding: options.encoding ?? 'utf8',
    });
    this.#source = source;
    this.path = source.path;
    if (options.signal) Stream.addAbortSignal(options.signal, this);
  }

  get fd(): number | null {
    return this.#source.file?.fd ?? null;
  }
  get pending(): boolean {
    return !this.#source.file;
  }

  _construct(done: Done): void {
    this.#source.open(this, done);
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
    const source = this.#source;
    runAsync(source.file!.write(join(chunks), source.position)).then((count) => {
      source.advance(count);
      this.bytesWritten += count;
      done();
    }, done);
  }

  _destroy(error: unknown, done: Done): void {
    this.#source.close();
    done(error);
  }

  close(callback?: Done): void {
    Stream.finished(this, {}, (error) => {
      this.destroy();
      callback?.(error);
    });
    this.end();
  }
}
