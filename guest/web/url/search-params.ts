import { native, utf8 } from '../bytes.ts';
import {
  defineInterface,
  definePairIteration,
  isObject,
  pairsOf,
  setPair,
  toWellFormed,
  type PairsInit,
} from '../idl.ts';

type Pair = [name: string, value: string];

/** A stray `%` stays, and bytes that are not UTF-8 become U+FFFD. */
function decode(text: string): string {
  const spaced = text.replaceAll('+', ' ');
  if (!spaced.includes('%')) return spaced;
  return spaced.replace(/(?:%[\da-f]{2})+/gi, (run) =>
    native.decodeUtf8(new Uint8Array(native.fromHex(run.replaceAll('%', '')))),
  );
}

const encode = (text: string): string =>
  encodeURIComponent(text).replace(/[!'()~]|%20/g, (found) =>
    found === '%20' ? '+' : `%${native.toHex(utf8(found)).toUpperCase()}`,
  );

function parseQuery(query: string): Pair[] {
  const fields = (query[0] === '?' ? query.slice(1) : query).split('&').filter(Boolean);
  return fields.map((field) => {
    const at = field.indexOf('=');
    return at < 0 ? [decode(field), ''] : [decode(field.slice(0, at)), decode(field.slice(at + 1))];
  });
}

function matcher(name: unknown, value?: unknown): (pair: Pair) => boolean {
  const key = toWellFormed(name);
  const wanted = value === undefined ? undefined : toWellFormed(value);
  return (pair) => pair[0] === key && (wanted === undefined || pair[1] === wanted);
}

/** Makes the parameters those of a URL's query. `onChange` hears of every change made to them. */
export let bindToQuery: (params: URLSearchParams, query: string, onChange: () => void) => void;

export class URLSearchParams {
  #pairs: Pair[];
  #onChange: (() => void) | undefined;

  static {
    bindToQuery = (params, query, onChange) => {
      params.#pairs = parseQuery(query);
      params.#onChange = onChange;
    };
  }

  constructor(init?: string | PairsInit | null) {
    this.#pairs = isObject(init)
      ? pairsOf(init).map(([name, value]) => [toWellFormed(name), toWellFormed(value)])
      : parseQuery(toWellFormed(init ?? ''));
  }

  get size(): number {
    return this.#pairs.length;
  }

  get(name: string): string | null {
    return this.#pairs.find(matcher(name))?.[1] ?? null;
  }
  getAll(name: string): string[] {
    return this.#pairs.filter(matcher(name)).map(([, value]) => value);
  }
  has(name: string, value?: string): boolean {
    return this.#pairs.some(matcher(name, value));
  }

  append(name: string, value: string): void {
    this.#pairs.push([toWellFormed(name), toWellFormed(value)]);
    this.#onChange?.();
  }

  set(name: string, value: string): void {
    this.#pairs = setPair(this.#pairs, toWellFormed(name), toWellFormed(value));
    this.#onChange?.();
  }

  delete(name: string, value?: string): void {
    const matches = matcher(name, value);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#onChange?.();
  }

  sort(): void {
    this.#pairs.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));
    this.#onChange?.();
  }

  *entries(): Generator<Pair> {
    for (let at = 0; at < this.#pairs.length; at++) yield [...this.#pairs[at]];
  }

  toString(): string {
    return this.#pairs.map(([name, value]) => `${encode(name)}=${encode(value)}`).join('&');
  }
}
definePairIteration(URLSearchParams);
defineInterface(URLSearchParams, 'URLSearchParams', (params) => {
  const shown = (name: string, all = params.getAll(name)): unknown =>
    all.length > 1 ? all : all[0];
  return new Map([...params.entries()].map(([name]) => [name, shown(name)]));
});
