// What `open` of node:fs/promises gives.
import type { Readable, Writable } from 'readable-stream/lib/stream.js';
import type { Options } from './arguments.ts';
import { descriptorFunctions as byDescriptor, transferFunctions } from './descriptor-functions.ts';
import { pathFunctions } from './path-functions.ts';
import { runAsync } from './steps.ts';

export const fileStreams = (): typeof import('./file-streams.unit.ts') => loadUnit('file-streams');

export class FileHandle {
  #fd: number;

  constructor(fd: number) {
    this.#fd = fd;
  }

  /** -1 once the file is closed. */
  get fd(): number {
    return this.#fd;
  }

  async read(...args: unknown[]): Promise<object> {
    const [bytesRead, buffer] = await runAsync(transferFunctions.read(this, ...args));
    return { bytesRead, buffer };
  }
  async write(data: unknown, ...args: unknown[]): Promise<object> {
    const [bytesWritten, buffer] = await runAsync(transferFunctions.write(this, data, ...args));
    return { bytesWritten, buffer };
  }
  async writev(parts: Uint8Array[], position?: number): Promise<object> {
    const [bytesWritten, buffers] = await runAsync(transferFunctions.writev(this, parts, position));
    return { bytesWritten, buffers };
  }

  readFile(options?: Options): Promise<unknown> {
    return runAsync(pathFunctions.readFile(this, options));
  }
  writeFile(data: unknown, options?: Options): Promise<void> {
    return runAsync(pathFunctions.writeFile(this, data, options));
  }
  appendFile(data: unknown, options?: Options): Promise<void> {
    return this.writeFile(data, options);
  }
  stat(): Promise<object> {
    return runAsync(byDescriptor.fstat(this));
  }
  chmod(mode: number | string): Promise<void> {
    return runAsync(byDescriptor.fchmod(this, mode));
  }
  truncate(length?: number): Promise<void> {
    return runAsync(byDescriptor.ftruncate(this, length));
  }
  sync(): Promise<void> {
    return runAsync(byDescriptor.fsync(this));
  }
  datasync(): Promise<void> {
    return this.sync();
  }

  createReadStream(options?: object): Readable {
    return new (fileStreams().ReadStream)(undefined, { ...options, fd: this });
  }
  createWriteStream(options?: object): Writable {
    return new (fileStreams().WriteStream)(undefined, { ...options, fd: this });
  }
  readLines(options?: object): AsyncIterable<string> {
    const readline =
      loadUnit<typeof import('../node/node-readline.unit.ts')>('node-readline').default;
    return readline.createInterface({ input: this.createReadStream(options) });
  }
  readableWebStream(options?: { autoClose?: boolean }): unknown {
    const source = this.createReadStream({ autoClose: !!options?.autoClose });
    return (source.constructor as unknown as { toWeb(source: Readable): unknown }).toWeb(source);
  }

  async close(): Promise<void> {
    if (this.#fd < 0) return;
    const closing = runAsync(byDescriptor.close(this));
    this.#fd = -1;
    await closing;
  }
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
