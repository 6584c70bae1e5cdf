// Node's deep equality, strict and loose.
import { isBufferSource, native, viewOf } from '../web/bytes.ts';
import { tagOf } from '../web/idl.ts';

type Fields = Record<PropertyKey, unknown>;

const BOXES = [Number, String, Boolean, BigInt, Symbol];
const { propertyIsEnumerable, toString } = Object.prototype;

const hasFields = (value: unknown): value is object => typeof value === 'object' && value !== null;

export const looselyEqual = (a: unknown, b: unknown): boolean => a == b || (a !== a && b !== b);

class Comparison {
  readonly #strict: boolean;
  /** The pairs that are being compared. One that comes round again counts as equal. */
  readonly #open: [object, object][] = [];

  constructor(strict: boolean) {
    this.#strict = strict;
  }

  equal(a: unknown, b: unknown): boolean {
    if (!hasFields(a) || !hasFields(b)) {
      if (this.#strict) return Object.is(a, b);
      return !hasFields(a) && !hasFields(b) && looselyEqual(a, b);
    }
    if (a === b || this.#open.some((pair) => pair[0] === a && pair[1] === b)) return true;
    if (toString.call(a) !== toString.call(b)) return false;
    if (this.#strict && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
    this.#open.push([a, b]);
    const equal = this.#equalContents(a, b) && this.#equalFields(a as Fields, b as Fields);
    this.#open.pop();
    return equal;
  }

  /** What the two hold apart from their properties. They are of one kind. */
  #equalContents(a: object, other: object): boolean {
    const b = other as never;
    if (Array.isArray(a)) return a.length === (b as unknown[]).length;
    if (a instanceof Date || BOXES.some((box) => a instanceof box))
      return Object.is(a.valueOf(), other.valueOf());
    if (a instanceof RegExp || tagOf(a) === 'URL') return `${a}` === `${b}`;
    if (a instanceof Error)
      return (
        a.name === (b as Error).name &&
        a.message === (b as Error).message &&
        this.equal(a.cause, (b as Error).cause)
      );
    if (isBufferSource(a)) return native.compare(viewOf(a), viewOf(b)) === 0;
    if (a instanceof Map || a instanceof Set) return this.#equalCollections(a, b);
    if (/^(Headers|URLSearchParams|FormData)$/.test(tagOf(a) ?? ''))
      return this.equal(Array.from(a as []), Array.from(b));
    return true;
  }

  #equalCollections(a: Map<unknown, unknown> | Set<unknown>, b: typeof a): boolean {
    if (a.size !== b.size) return false;
    const unmatched = new Map(b.entries());
    const matches = (entry: unknown[], key: unknown): boolean =>
      this.equal(entry[0], key) && (a instanceof Set || this.equal(entry[1], unmatched.get(key)));
    for (const entry of a.entries()) {
      if (unmatched.has(entry[0]) && matches(entry, entry[0])) {
        unmatched.delete(entry[0]);
        continue;
      }
      const match = unmatched.entries().find(([key]) => matches(entry, key));
      if (!match) return false;
      unmatched.delete(match[0]);
    }
    return true;
  }

  #keysOf(value: object): PropertyKey[] {
    if (ArrayBuffer.isView(value)) return [];
    if (!this.#strict) return Object.keys(value);
    return Reflect.ownKeys(value).filter((key) => propertyIsEnumerable.call(value, key));
  }

  #equalFields(a: Fields, b: Fields): boolean {
    const keys = this.#keysOf(a);
    return (
      keys.length === this.#keysOf(b).length &&
      keys.every((key) => propertyIsEnumerable.call(b, key) && this.equal(a[key], b[key]))
    );
  }
}

export const isDeepEqual = (a: unknown, b: unknown): boolean => new Comparison(false).equal(a, b);
export const isDeepStrictEqual = (a: unknown, b: unknown): boolean =>
  new Comparison(true).equal(a, b);
