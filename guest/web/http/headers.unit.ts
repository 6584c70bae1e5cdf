import { defineInterface, definePairIteration, isObject, pairsOf, type PairsInit } from '../idl.ts';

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

let lock: (headers: Headers) => void;
let isLocked: (headers: Headers) => boolean;
let valuesOf: (headers: Headers) => Map<string, string[]>;

export class Headers {
  readonly #values = new Map<string, string[]>();
  #immutable = false;

  static {
    lock = (headers) => (headers.#immutable = true);
    isLocked = (headers) => headers.#immutable;
    valuesOf = (headers) => headers.#values;
  }

  constructor(init?: Headers | PairsInit) {
    if (init === undefined) return;
    if (!isObject(init)) throw new TypeError('Headers are made from an object or from pairs');
    if (#values in init) {
      for (const [name, values] of init.#values) this.#values.set(name, [...values]);
    } else {
      for (const [name, value] of pairsOf(init)) this.#append(name, value);
    }
  }

  get #writable(): Map<string, string[]> {
    if (this.#immutable) throw new TypeError("Can't modify immutable headers.");
    return this.#values;
  }

  #append(name: unknown, value: unknown): void {
    const key = toName(name);
    const values = this.#writable.get(key);
    if (values) values.push(toValue(value));
    else this.#values.set(key, [toValue(value)]);
  }

  #join(name: string): string | null {
    return this.#values.get(name)?.join(name === 'cookie' ? '; ' : ', ') ?? null;
  }

  append(name: string, value: string): void {
    this.#append(name, value);
  }
  set(name: string, value: string): void {
    this.#writable.set(toName(name), [toValue(value)]);
  }
  delete(name: string): void {
    this.#writable.delete(toName(name));
  }
  get(name: string): string | null {
    return this.#join(toName(name));
  }
  has(name: string): boolean {
    return this.#values.has(toName(name));
  }
  getSetCookie(): string[] {
    return [...(this.#values.get('set-cookie') ?? [])];
  }

  *entries(): Generator<[string, string]> {
    for (const name of [...this.#values.keys()].sort()) {
      if (name === 'set-cookie') for (const cookie of this.getSetCookie()) yield [name, cookie];
      else if (this.#values.has(name)) yield [name, this.#join(name)!];
    }
  }
}
definePairIteration(Headers);
defineInterface(Headers, 'Headers', (headers) => Object.fromEntries(headers.entries()));

/** From now on, changing them is a TypeError. */
export function makeImmutable(headers: Headers): Headers {
  lock(headers);
  return headers;
}

/** A copy that is immutable if they are. */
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

/** Headers that nobody has looked at yet. Many a message is passed on without that. */
export interface FlatHeaders {
  /** Name, value, name, value... It is shared, so nobody may change it. */
  flat: string[];
  /** They came out of other Headers, and are taken as they are. */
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
