// What stands for a value that leaves as JSON, where JSON has no form of its own for it.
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
  if (value instanceof Set || isIterator(value)) return [...(value as Iterable<unknown>)];
  if (value instanceof Error) return { name: value.name, message: value.message };
  const boxed = [Number, String, Boolean, BigInt].some((box) => value instanceof box);
  return boxed ? value.valueOf() : value;
}
