// What is used of packages that come without types.

declare module 'path-browserify' {
  const path: {
    resolve(...paths: string[]): string;
    normalize(path: string): string;
    dirname(path: string): string;
    basename(path: string): string;
    relative(from: string, to: string): string;
    format(parts: { ext?: string }): string;
  };
  export default path;
}

declare module 'events/events.js' {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- each event has its own arguments
  type Listener = (...args: any[]) => unknown;
  type Name = string | symbol;
  type Registration = (name: Name, listener: Listener) => unknown;
  export default class EventEmitter {
    static defaultMaxListeners: number;
    static init(this: EventEmitter): void;
    _events?: Record<Name, Listener | Listener[] | undefined>;
    on: Registration;
    once: Registration;
    off: Registration;
    prependListener: Registration;
    prependOnceListener: Registration;
    removeListener: Registration;
    emit(name: Name, ...args: unknown[]): boolean;
    listeners(name: Name): Listener[];
    rawListeners(name: Name): Listener[];
    listenerCount(name: Name): number;
    getMaxListeners(): number;
    setMaxListeners(count: number): this;
  }
}

declare module '@pkgjs/parseargs' {
  export function parseArgs(config: object): object;
}

declare module 'readable-stream/lib/stream.js' {
  import EventEmitter from 'events/events.js';

  export type Done = (error?: unknown) => void;

  class Base extends EventEmitter {
    constructor(options?: object);
    readonly destroyed: boolean;
    destroy(error?: unknown): this;
  }
  interface Reading extends AsyncIterable<unknown> {
    readonly readableObjectMode: boolean;
    readonly readableHighWaterMark: number;
    push(chunk: unknown): boolean;
    pause(): unknown;
    resume(): unknown;
    _read(size: number): void;
  }
  interface Writing {
    readonly _writableState: {
      buffered: { chunk: unknown; encoding: string }[];
      defaultEncoding: string;
      highWaterMark: number;
      length: number;
      needDrain: boolean;
    };
    readonly writable: boolean;
    readonly writableEnded: boolean;
    readonly writableObjectMode: boolean;
    write(chunk: unknown, done?: Done): boolean;
    end(done?: Done): unknown;
  }
  export type Readable = Base & Reading;
  export type Writable = Base & Writing;
  export type Duplex = Base & Reading & Writing;

  const Stream: {
    Readable: new (options?: object) => Readable;
    Writable: new (options?: object) => Writable;
    Duplex: new (options?: object) => Duplex;
    Transform: new (options?: object) => Duplex;
    addAbortSignal(signal: object, stream: Base): void;
    finished(stream: Base, options: object, done: Done): void;
    setDefaultHighWaterMark(objectMode: boolean, size: number): void;
  };
  export default Stream;
}
