// The types of src/worker/natives/host.c and src/worker/hooks.h.

export interface Frame {
  kind: number;
  flags: number;
  id: number;
  target: number;
  /** The frame's JSON, parsed. */
  value: unknown;
  bytes: ArrayBuffer | undefined;
}

/** A string is sent as UTF-8. */
export type Bytes = string | ArrayBuffer | ArrayBufferView;

interface Hooks {
  handleFrame(frame: Frame): void;
  warmUp(sample: Frame): void;
  trackRejection(promise: Promise<unknown>, reason: unknown, handled: boolean): void;
  /** What stands in JSON for an object that has `toJSON`, or is no ordinary object or array. */
  toPlain(value: object): unknown;
  toBigInt(digits: string): bigint;
  resolveModule(specifier: string, referrer: string): string;
  /** A module's source, or an object whose own properties are its exports. */
  loadModule(name: string): string | object;
}

interface Host {
  setHooks(hooks: Hooks): void;
  /** Queues a frame, with `value` as its JSON. It leaves when the worker waits, or on `flush`. */
  send(
    kind: number,
    flags: number,
    id: number,
    target: number,
    value?: unknown,
    bytes?: Bytes,
  ): void;
  flush(): void;
  /** Blocks until the answer to a blocking frame comes. Other frames wait their turn. */
  awaitReply(): Frame;
  /** Whether JSON would lose nothing of the value. Runs no guest code. */
  isPlain(value: unknown): boolean;
  /** What the other side would get, were the value sent. */
  throughJson(value: unknown): unknown;
  /** As `throughJson`, but it may give the value itself if that is plain. */
  asJsonValue(value: unknown): unknown;
  decodeText(utf8: ArrayBuffer | ArrayBufferView): string;
  /** Runs microtasks until there are none, or until one throws. */
  runJobs(): void;
  enqueueJob(job: () => void): void;
  /** Runs a script in the global scope. */
  evaluate(source: string, fileName: string): unknown;
  /** Defines a property that costs nothing until it is read or assigned, and is then ordinary. */
  defineLazy(
    target: object,
    key: string,
    make: (key: string) => unknown,
    enumerable?: boolean,
  ): void;
  /** Milliseconds since `timeOrigin`. */
  now(): number;
  timeOrigin(): number;
  /** Asks for a tick at that reading of `now`; Infinity for none. */
  setAlarm(at: number): void;
  random: () => number;
  fillRandom(bytes: ArrayBuffer | ArrayBufferView): void;
  countDroppedLog(): void;
}

export const host = loadNatives<Host>('host');
