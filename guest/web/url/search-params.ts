import { fromHex, native, toHex, utf8 } from '../bytes.ts';
import {
  defineInspector,
  defineInterface,
  isObject,
  requireArguments,
  toWellFormed,
  type Inspect,
} from '../idl.ts';
import { definePairIteration, pairsOf, setPair, type PairsInit } from '../pairs.ts';

type Pair = [name: string, value: string];

/** A stray `%` stays, and bytes that are not UTF-8 become U+FFFD. */
function decode(text: string): string {
  const spaced = text.replaceAll('+', ' ');
  if (!spaced.includes('%')) return spaced;
  return spaced.replace(/(?:%[\da-f]{2})+/gi, (run) =>
    native.decodeUtf8(fromHex(run.replaceAll('%', ''))),
  );
}

const encode = (text: string): string =>
  encodeURIComponent(text).replace(/[!'()~]|%20/g, (found) =>
    found === '%20' ? '+' : `%${toHex(utf8(found)).toUpperCase()}`,
  );

function parseQuery(query: string): Pair[] {
  const fields = (query[0] === '?' ? query.slice(1) : query).split('&').filter(Boolean);
  return fields.map((field) => {
    const at = field.indexOf('=');
    return at < 0 ? [decode(field), ''] : [decode(field.slice(0, at)), decode(field.slice(at + 1))];
  });
}

type Query = [name: string, value?: string];

/** Tests for a pair of that name, and of that value if one is given. */
function matcher(args: Query): (pair: Pair) => boolean {
  requireArguments(args, 1);
  const key = toWellFormed(args[0]);
  const wanted = args[1] === undefined ? undefined : toWellFormed(args[1]);
  return (pair) => pair[0] === key && (wanted === undefined || pair[1] === wanted);
}

function toPair(args: unknown[]): Pair {
  requireArguments(args, 2);
  return [toWellFormed(args[0]), toWellFormed(args[1])];
}

let listOf!: (params: URLSearchParams) => Pair[];
/** Makes the parameters those of a URL's query. `onChange` hears of every change made to them. */
export let bindToQuery: (params: URLSearchParams, query: string, onChange: () => void) => void;

export class URLSearchParams {
  #pairs: Pair[];
  #onChange: (() => void) | undefined;

  declare entries: () => IterableIterator<Pair>;

  static {
    listOf = (params) => params.#pairs;
    bindToQuery = (params, query, onChange) => {
      params.#pairs = parseQuery(query);
      params.#onChange = onChange;
    };
  }

  constructor(init?: string | PairsInit | null) {
    this.#pairs = isObject(init)
      ? pairsOf(init, { code: 'ERR_INVALID_TUPLE' }).map(toPair)
      : parseQuery(toWellFormed(init ?? ''));
  }

  get size(): number {
    return this.#pairs.length;
  }

  append(...args: Pair): void {
    this.#pairs.push(toPair(args));
    this.#onChange?.();
  }

  delete(...args: Query): void {
    const matches = matcher(args);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#onChange?.();
  }

  get(...args: [name: string]): string | null {
    return this.#pairs.find(matcher(args.slice(0, 1) as Query))?.[1] ?? null;
  }
  getAll(...args: [name: string]): string[] {
    return this.#pairs.filter(matcher(args.slice(0, 1) as Query)).map(([, value]) => value);
  }
  has(...args: Query): boolean {
    return this.#pairs.some(matcher(args));
  }

  set(...args: Pair): void {
    this.#pairs = setPair(this.#pairs, ...toPair(args));
    this.#onChange?.();
  }

  sort(): void {
    this.#pairs.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));
    this.#onChange?.();
  }

  toString(): string {
    return this.#pairs.map(([name, value]) => `${encode(name)}=${encode(value)}`).join('&');
  }
}
const [iteratorPrototype, remainingOf] = definePairIteration(
  URLSearchParams,
  'URLSearchParams',
  listOf,
);
defineInterface(URLSearchParams, 'URLSearchParams');

/** Makes a function that prints an item one level further down. */
const printer = (depth: number | null, options: object, inspect: Inspect) => (item: unknown) =>
  inspect(item, { ...options, depth: depth === null ? null : depth - 1 });

const inBraces = (items: string[], oneLine: boolean): string =>
  oneLine ? `{ ${items.join(', ')} }` : `{\n  ${items.join(',\n  ')} }`;

defineInspector(URLSearchParams.prototype, function (depth, options, inspect) {
  if (depth !== null && depth < 0) return '[Object]';
  const print = printer(depth, options, inspect);
  const items = listOf(this).map(([name, value]) => `${print(name)} => ${print(value)}`);
  const fits = items.join(', ').length <= (options as { breakLength: number }).breakLength;
  return `${this.constructor.name} ${items.length ? inBraces(items, fits) : '{}'}`;
});

defineInspector(iteratorPrototype, function (depth, options, inspect) {
  if (depth !== null && depth < 0) return '[Object]';
  const print = printer(depth, options, inspect);
  const items = remainingOf(this);
  return `URLSearchParams Iterator ${inBraces(items.map(print), !print(items).includes('\n'))}`;
});
