/** What both directions of the structured-clone codec share. docs/values.md has the format. */

export type Tree = null | boolean | number | string | Tree[] | { [key: string]: Tree };

export interface CloneHooks {
  /**
   * Sees each object and function first, once. To take it, answer with a tag of your own and a
   * payload, which is cloned like any value.
   */
  encode?(value: object): [tag: string, payload: unknown] | undefined;
  /** Gets each tag that is not built in, with its decoded payload. `undefined` refuses it. */
  decode?(tag: string, payload: unknown): unknown;
  /** Faster forms of what base64.ts does, where the platform has them. */
  toBase64?(bytes: Uint8Array): string;
  fromBase64?(text: string): Uint8Array;
}

/** Levels of JSON. It leaves room for an envelope within what the supervisor reads. */
export const MAX_DEPTH = 900;

export const VIEW_TYPES = new Map<string, new (buffer: ArrayBuffer) => ArrayBufferView>(
  Object.entries({
    DataView,
    Int8Array,
    Uint8Array,
    Uint8ClampedArray,
    Int16Array,
    Uint16Array,
    Int32Array,
    Uint32Array,
    Float32Array,
    Float64Array,
    BigInt64Array,
    BigUint64Array,
  }),
);

export function cloneError(message: string): Error {
  return defineHidden(new Error(message), 'name', 'CloneError');
}

/** Whether JSON gives the number back as it was. A larger integer would come back as a BigInt. */
export function isPlainNumber(number: number): boolean {
  return number === 0 ? 1 / number > 0 : Math.abs(number) <= Number.MAX_SAFE_INTEGER;
}

/** Assignment would run the `__proto__` setter, and fail on any name of a frozen prototype. */
export function setOwn(object: object, key: string | number, value: unknown): void {
  if (key in object) {
    const field = { value, writable: true, enumerable: true, configurable: true };
    Object.defineProperty(object, key, field);
  } else {
    (object as Record<string, unknown>)[key] = value;
  }
}

export function defineHidden<T extends object>(object: T, key: string, value: unknown): T {
  return Object.defineProperty(object, key, { value, writable: true, configurable: true });
}
