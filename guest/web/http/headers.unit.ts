import { defineInterface, isObject, requireArguments } from '../idl.ts';
import { definePairIteration, pairsOf, type PairsInit } from '../pairs.ts';

export const isToken = (text: string): boolean => /^[\w!#$%&'*+.^`|~-]+$/.test(text);

function toName(name: unknown): string {
  const text = `${name}`;
  if (isToken(text)) return text.toLowerCase();
  throw new TypeError(`${JSON.stringify(text)} is an invalid header name.`);
}

function toValue(value: unknown): string {
  const given = `${value}`;
  if (/^[!-~](?:[ -~]*[!-~])?$/.test(given)) return given;
  const text = given.replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, '');
  if (!/[\0\n\r\u0100-\uffff]/.test(text)) return text;
  throw new TypeError(`${JSON.stringify(text)} is an invalid header value.`);
}

type Pair = [name: string, value: string];

let lock: (headers: Headers) => void;
let isLocked: (headers: Headers) => boolean;
let valuesOf: (headers: Headers) => Map<string, string[]>;
let sortedPairsOf!: (headers: Headers) => Pair[];
let shownFieldsOf!: (headers: Headers) => object;

export class Headers {
  /** By the name in lower case. */
  readonly #values = new Map<string, string[]>();
  /** The names as given, if they were not in lower case. Only the console shows them. */
  #spellings: Map<string, string> | undefined;
  /** The pairs in the order of iteration, until the next change. */
  #sorted: Pair[] | undefined;
  #immutable = false;

  declare entries: () => IterableIterator<Pair>;

  static {
    lock = (headers) => (headers.#immutable = true);
    isLocked = (headers) => headers.#immutable;
    valuesOf = (headers) => headers.#values;
    sortedPairsOf = (headers) => (headers.#sorted ??= headers.#sortPairs());
    shownFieldsOf = (headers) =>
      Object.fromEntries(
        Array.from(headers.#values.keys(), (key) => [
          headers.#spellings?.get(key) ?? key,
          headers.#join(key),
        ]),
      );
  }

  constructor(init?: Headers | PairsInit) {
    if (init === undefined) return;
    if (!isObject(init)) throw new TypeError('Headers are made from an object or from pairs');
    if (#values in init) {
      for (const [name, values] of init.#values) this.#values.set(name, [...values]);
    } else {
      for (const [name, value] of pairsOf(init)) this.#put(name, value, true);
    }
  }

  #beginChange(): void {
    if (this.#immutable) throw new TypeError("Can't modify immutable headers.");
    this.#sorted = undefined;
  }

  #put(name: unknown, value: unknown, appends: boolean): void {
    const key = toName(name);
    const text = toValue(value);
    this.#beginChange();
    const earlier = appends && this.#values.get(key);
    if (earlier) return void earlier.push(text);
    this.#values.set(key, [text]);
    if (key !== name) (this.#spellings ??= new Map()).set(key, `${name}`);
    else this.#spellings?.delete(key);
  }

  #join(key: string): string | null {
    return this.#values.get(key)?.join(key === 'cookie' ? '; ' : ', ') ?? null;
  }

  #sortPairs(): Pair[] {
    const pairs: Pair[] = [];
    for (const key of [...this.#values.keys()].sort()) {
      if (key !== 'set-cookie') pairs.push([key, this.#join(key)!]);
      else for (const cookie of this.#values.get(key)!) pairs.push([key, cookie]);
    }
    return pairs;
  }

  append(...args: Pair): void {
    requireArguments(args, 2);
    this.#put(args[0], args[1], true);
  }
  delete(...args: [name: string]): void {
    requireArguments(args, 1);
    const key = toName(args[0]);
    this.#beginChange();
    this.#values.delete(key);
  }
  get(...args: [name: string]): string | null {
    requireArguments(args, 1);
    return this.#join(toName(args[0]));
  }
  has(...args: [name: string]): boolean {
    requireArguments(args, 1);
    return this.#values.has(toName(args[0]));
  }
  set(...args: Pair): void {
    requireArguments(args, 2);
    this.#put(args[0], args[1], false);
  }
  getSetCookie(): string[] {
    return [...(this.#values.get('set-cookie') ?? [])];
  }
}
definePairIteration(Headers, 'Headers', sortedPairsOf);
defineInterface(Headers, 'Headers', shownFieldsOf);

/** Makes any later change to the headers a TypeError. */
export function makeImmutable(headers: Headers): Headers {
  lock(headers);
  return headers;
}

/** Copies the headers. The copy is immutable if the original is. */
export const cloneHeaders = (headers: Headers): Headers =>
  isLocked(headers) ? makeImmutable(new Headers(headers)) : new Headers(headers);

/** Name, value, name, value... */
export function flattenHeaders(headers: Headers): string[] {
  const flat: string[] = [];
  valuesOf(headers).forEach((values, name) => {
    if (name !== 'set-cookie') flat.push(name, values.length > 1 ? headers.get(name)! : values[0]);
    else for (const cookie of values) flat.push(name, cookie);
  });
  return flat;
}

/** Headers that have not been made into a `Headers` yet. Many messages are passed on unread. */
export interface FlatHeaders {
  /** Name, value, name, value... It is shared, so nobody may change it. */
  flat: string[];
  /** The list came out of another `Headers`, so it needs no validation. */
  isChecked: boolean;
  isImmutable: boolean;
}

export function unflattenHeaders({ flat, isChecked, isImmutable }: FlatHeaders): Headers {
  const headers = new Headers();
  const values = valuesOf(headers);
  for (let i = 0; i + 1 < flat.length; i += 2) {
    if (isChecked && !values.has(flat[i])) values.set(flat[i], [flat[i + 1]]);
    else headers.append(flat[i], flat[i + 1]);
  }
  return isImmutable ? makeImmutable(headers) : headers;
}
