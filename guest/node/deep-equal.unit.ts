// Node's deep equality, strict and loose.
import { brandOf } from '../values/brands.ts';
import { native, viewOf } from '../web/bytes.ts';
import { tagOf } from '../web/idl.ts';

type Fields = Record<PropertyKey, unknown>;

const MAX_LISTED_ITEMS = 4096;
const { propertyIsEnumerable, toString } = Object.prototype;

const hasFields = (value: unknown): value is object => typeof value === 'object' && value !== null;

export const looselyEqual = (a: unknown, b: unknown): boolean => a == b || (a !== a && b !== b);

const hasSameBytes = (a: unknown, b: unknown): boolean =>
  native.compare(viewOf(a), viewOf(b)) === 0;

const brandThroughProxy = (value: object): string =>
  Array.isArray(value) ? 'Array' : brandOf(value)!;

class Comparison {
  readonly #strict: boolean;
  readonly #comparesPrototypes: boolean;
  /** The pairs that are being compared. A pair that a cycle leads back to counts as equal. */
  readonly #open: [object, object][] = [];

  constructor(strict: boolean, comparesPrototypes = strict) {
    this.#strict = strict;
    this.#comparesPrototypes = comparesPrototypes;
  }

  equal(a: unknown, b: unknown): boolean {
    if (!hasFields(a) || !hasFields(b)) {
      if (this.#strict) return Object.is(a, b);
      return !hasFields(a) && !hasFields(b) && looselyEqual(a, b);
    }
    if (a === b || this.#open.some((pair) => pair[0] === a && pair[1] === b)) return true;
    const brand = brandThroughProxy(a);
    if (brand !== brandThroughProxy(b) || toString.call(a) !== toString.call(b)) return false;
    if (this.#comparesPrototypes && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b))
      return false;
    this.#open.push([a, b]);
    const equal =
      this.#equalContents(brand, a as Fields, b as Fields) &&
      this.#equalFields(a as Fields, b as Fields);
    this.#open.pop();
    return equal;
  }

  /** Compares what two objects of one brand hold apart from their enumerable properties. */
  #equalContents(brand: string, a: Fields, b: Fields): boolean {
    const equalAt = (...keys: string[]): boolean => keys.every((key) => this.equal(a[key], b[key]));
    switch (brand) {
      case 'Array':
        return a.length === b.length;
      case 'BigInt':
      case 'Boolean':
      case 'Date':
      case 'Number':
      case 'String':
      case 'Symbol':
        return Object.is(a.valueOf(), b.valueOf());
      case 'RegExp':
        return equalAt('source', 'flags', 'lastIndex');
      case 'Error':
        return (
          equalAt('name', 'message', 'cause', 'errors') &&
          Object.hasOwn(a, 'cause') === Object.hasOwn(b, 'cause')
        );
      case 'Map':
      case 'Set':
        return this.#equalCollections(a as never, b as never);
      case 'Promise':
      case 'WeakMap':
      case 'WeakSet':
        return false;
      case 'ArrayBuffer':
      case 'SharedArrayBuffer':
        return hasSameBytes(a, b);
    }
    if (!ArrayBuffer.isView(a)) return this.#equalWebObjects(a, b);
    if (this.#strict || !brand.startsWith('Float')) return hasSameBytes(a, b);
    return (
      a.length === b.length &&
      (a as unknown as Float64Array).every((item, index) => item === b[index])
    );
  }

  /** The web's classes keep their state in private fields. */
  #equalWebObjects(a: Fields, b: Fields): boolean {
    switch (tagOf(a)) {
      case 'URL':
        return a.href === b.href;
      case 'Blob':
      case 'File': {
        const { bytesOf } = loadUnit<typeof import('../web/blob.unit.ts')>('blob');
        return (
          a.type === b.type &&
          a.name === b.name &&
          hasSameBytes(bytesOf(a as never), bytesOf(b as never))
        );
      }
      case 'FormData':
      case 'Headers':
      case 'URLSearchParams':
        return this.equal(Array.from(a as never), Array.from(b as never));
      default:
        return true;
    }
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
    // A typed array's items were compared as bytes. To list a large one's keys would take too long.
    const items = ArrayBuffer.isView(value) ? ((value as Uint8Array).length ?? 0) : 0;
    if (items > MAX_LISTED_ITEMS) return [];
    const keys = (this.#strict ? Reflect.ownKeys(value) : Object.keys(value)).slice(items);
    return keys.filter((key) => propertyIsEnumerable.call(value, key));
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
export const isDeepStrictEqual = (a: unknown, b: unknown, skipPrototype?: unknown): boolean =>
  new Comparison(true, !skipPrototype).equal(a, b);
