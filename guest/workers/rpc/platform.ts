// What differs between a worker and Node.

export interface Reader {
  read(): Promise<{ done: boolean; value?: unknown }>;
  cancel(reason?: unknown): Promise<void>;
}

export interface Readable {
  getReader(): Reader;
}

export interface Writable {
  getWriter(): {
    write(chunk: unknown): Promise<void>;
    close(): Promise<void>;
    abort(reason?: unknown): Promise<void>;
  };
}

export interface Signal {
  aborted: boolean;
  reason: unknown;
  addEventListener(type: 'abort', listener: () => void): void;
  removeEventListener(type: 'abort', listener: () => void): void;
}

export type Content = string | Uint8Array | Readable | null;

export interface RequestParts {
  url: string;
  method: string;
  /** Name, value, name, value... */
  headers: string[];
  content: Content;
  /** The request comes from the supervisor or from the worker's own parent. */
  isTrusted?: boolean;
  redirect: string;
  signal?: Signal;
}

export interface ResponseParts {
  status: number;
  statusText: string;
  headers: string[];
  content: Content;
  url?: string;
  redirected?: boolean;
}

/** The globals that both have. A worker loads each on first use. */
export const web = globalThis as unknown as {
  Blob: new (parts: unknown[], options: object) => object;
  DOMException: new (message: string, name: string) => Error;
  Headers: new (pairs: unknown) => object;
  ReadableStream: new (source: object) => Readable;
  URL: new (url: string, base?: string) => { href: string; origin: string };
  WritableStream: new (sink: object) => object;
};

export interface Platform {
  /**
   * The SDK's side. It cannot tell which invocation its code runs for, and its buffers and errors
   * hold more than was meant to be sent.
   */
  readonly isHost: boolean;
  send(
    kind: number,
    flags: number,
    id: number,
    target: number,
    value?: unknown,
    bytes?: Uint8Array,
  ): void;
  flush(): void;
  /** Whether JSON would lose nothing of it. */
  isPlain(value: unknown): boolean;
  encodeText(text: string): Uint8Array;
  /** Undefined if the platform cannot read a Blob synchronously. */
  bytesOfBlob(blob: object): Uint8Array | undefined;
  clearTimer(timer: unknown): void;
  /** Reports an error that no caller can catch. */
  report(thrown: unknown): void;

  /** Takes the arguments of `fetch`. */
  takeRequest(input: unknown, init?: unknown): RequestParts;
  /** Undefined if it is no Response. */
  takeResponse(value: unknown): ResponseParts | undefined;
  makeRequest(parts: RequestParts, isImmutable: boolean): object;
  makeResponse(parts: ResponseParts, isImmutable: boolean): object;
}

export function pairsOf(flat: string[]): [string, string][] {
  const pairs: [string, string][] = [];
  for (let i = 0; i + 1 < flat.length; i += 2) pairs.push([flat[i], flat[i + 1]]);
  return pairs;
}

export const isObject = (value: unknown): value is object =>
  (typeof value === 'object' && value !== null) || typeof value === 'function';

export const ignore = (): void => {};
