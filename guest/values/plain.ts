// Converts a value that JSON has no form for, such as a Map, into one that it can hold.
import { toBase64 } from './base64.ts';

function fromMap(map: Map<unknown, unknown>): unknown {
  const pairs = [...map];
  return pairs.every(([key]) => typeof key === 'string') ? Object.fromEntries(pairs) : pairs;
}

const PAIR_LISTS: unknown[] = ['FormData', 'Headers', 'URLSearchParams'];

export const isPairList = (value: object): value is Iterable<[string, string]> =>
  PAIR_LISTS.includes(Reflect.get(value, Symbol.toStringTag));

/** An object, unless a name is repeated: then the pairs, so that none is lost. */
export function fromPairList(list: Iterable<[string, string]>): unknown {
  const pairs = [...list];
  return new Map(pairs).size === pairs.length ? Object.fromEntries(pairs) : pairs;
}

/** Reading a body needs an await, so these leave as a summary and not as an empty object. */
const SUMMARIES = new Map<unknown, string[]>([
  ['Blob', ['size', 'type']],
  ['File', ['name', 'size', 'type']],
  ['Request', ['method', 'url', 'headers']],
  ['Response', ['status', 'statusText', 'url', 'headers']],
]);

/** Such as `map.keys()`, which would otherwise leave as an empty object. */
const isIterator = (value: object): boolean => 'next' in value && Symbol.iterator in value;

export function toPlain(value: object): unknown {
  if (value instanceof ArrayBuffer) return toBase64(new Uint8Array(value));
  if (ArrayBuffer.isView(value)) {
    return toBase64(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
  }
  if ('toJSON' in value && typeof value.toJSON === 'function') return value.toJSON();
  if (value instanceof Map) return fromMap(value);
  if (isPairList(value)) return fromPairList(value);
  if (value instanceof RegExp) return `${value}`;
  const fields = SUMMARIES.get(Reflect.get(value, Symbol.toStringTag));
  if (fields) return Object.fromEntries(fields.map((key) => [key, Reflect.get(value, key)]));
  if (value instanceof Set || isIterator(value)) return [...(value as Iterable<unknown>)];
  if (value instanceof Error) return { name: value.name, message: value.message };
  const boxed = [Number, String, Boolean, BigInt].some((box) => value instanceof box);
  return boxed ? value.valueOf() : value;
}
