// An open file. The host keeps nothing open, so that a run can be resumed in another process: this
// is a path and a position, and each read or write is a request of its own.
import { concat, utf8, viewOf, type ByteArray } from '../web/bytes.ts';
import { constants } from './arguments.ts';
import { ask, type Content, type Steps } from './steps.ts';

const { O_APPEND, O_CREAT, O_EXCL, O_RDWR, O_TRUNC, O_WRONLY } = constants;
const READ_STEP = 4 << 20;

const descriptors = new Map<unknown, OpenFile>();
let lastDescriptor = 2;

function badDescriptor(syscall: string): Error {
  const error = new Error(`EBADF: bad file descriptor, ${syscall}`);
  return Object.assign(error, { errno: -9, code: 'EBADF', syscall });
}

export class OpenFile {
  readonly fd = ++lastDescriptor;
  #position = 0;

  private constructor(
    readonly path: string,
    readonly flags: number,
  ) {
    descriptors.set(this.fd, this);
  }

  static *open(path: string, flags: number, mode: number | undefined): Steps<OpenFile> {
    const exclusive = !!(flags & O_EXCL);
    if (flags & O_CREAT)
      yield* ask(
        flags & O_TRUNC || exclusive ? 'writeFile' : 'appendFile',
        { path, exclusive, mode },
        '',
      );
    else if (flags & O_TRUNC) yield* ask('writeFile', { path, length: 0 });
    // An empty write or read fails for the same reasons as opening does.
    else if (flags & (O_WRONLY | O_RDWR)) yield* ask('writeFile', { path, position: 0 }, '');
    else yield* ask('readFile', { path, position: 0, length: 0 });
    return new OpenFile(path, flags);
  }

  /** The file of a descriptor or of a FileHandle. `syscall` is for the error. */
  static of(given: unknown, syscall: string): OpenFile {
    const file = descriptors.get((given as { fd?: number } | undefined)?.fd ?? given);
    if (file) return file;
    throw badDescriptor(syscall);
  }

  static isDescriptor(given: unknown): boolean {
    return typeof ((given as { fd?: number } | undefined)?.fd ?? given) === 'number';
  }

  close(): void {
    descriptors.delete(this.fd);
  }

  #checkWritable(syscall: string): void {
    if (!(this.flags & (O_WRONLY | O_RDWR))) throw badDescriptor(syscall);
  }

  /** Reads up to `length` bytes. Without a position it reads at the file's own, and moves that. */
  *read(length: number, position?: number): Steps<ByteArray> {
    if (this.flags & O_WRONLY) throw badDescriptor('read');
    const { bytes } = yield* ask('readFile', {
      path: this.path,
      position: position ?? this.#position,
      length,
    });
    const got = new Uint8Array(bytes ?? new ArrayBuffer(0));
    if (position === undefined) this.#position += got.length;
    return got;
  }

  *readRest(): Steps<ByteArray> {
    const parts: Uint8Array[] = [];
    for (let part; (part = yield* this.read(READ_STEP)).length;) parts.push(part);
    return concat(parts);
  }

  /** Writes all of the content, and returns its size. */
  *write(content: Content, position?: number): Steps<number> {
    this.#checkWritable('write');
    const { path } = this;
    const bytes = typeof content === 'string' ? utf8(content) : viewOf(content);
    if (this.flags & O_APPEND) {
      yield* ask('appendFile', { path }, bytes);
    } else {
      // The position moves first, so that writes which are not awaited still follow each other.
      position ??= (this.#position += bytes.length) - bytes.length;
      yield* ask('writeFile', { path, position }, bytes);
    }
    return bytes.length;
  }

  *truncate(length: number): Steps {
    this.#checkWritable('ftruncate');
    yield* ask('writeFile', { path: this.path, length });
  }
}
