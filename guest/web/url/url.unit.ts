// URL and URLSearchParams.
import { defineInterface, requireArguments, showing, toWellFormed } from '../idl.ts';
import { Field, parser, type Fields } from './parser.ts';
import { bindToQuery, URLSearchParams } from './search-params.ts';

export { URLSearchParams };

type Input = [input: string | URL, base?: string | URL];

function tryParse(args: Input): Fields | undefined {
  requireArguments(args, 1);
  const input = toWellFormed(args[0]);
  return parser.parse(input, args[1] === undefined ? undefined : toWellFormed(args[1]));
}

function mustParse(args: Input): Fields {
  const fields = tryParse(args);
  if (fields) return fields;
  const base = args[1] !== undefined && { base: `${args[1]}` };
  throw Object.assign(
    new TypeError('Invalid URL'),
    { code: 'ERR_INVALID_URL', input: `${args[0]}` },
    base,
  );
}

/** What `URL.parse` hands to the constructor, so that the input is parsed only once. */
let parsedAhead: Fields | undefined;

export class URL {
  #fields: Fields;
  #params: URLSearchParams | undefined;
  /** The query is written when it is next read, so that many appends take linear time. */
  #paramsChanged = false;

  constructor(...args: Input) {
    this.#fields = parsedAhead ?? mustParse(args);
    parsedAhead = undefined;
  }

  static canParse(...args: Input): boolean {
    return tryParse(args) !== undefined;
  }

  static parse(...args: Input): URL | null {
    parsedAhead = tryParse(args);
    return parsedAhead ? new URL(...args) : null;
  }

  /** The fields, with the query brought up to date. */
  get #current(): Fields {
    if (this.#paramsChanged) this.#set(Field.Search, `${this.#params}`);
    this.#paramsChanged = false;
    return this.#fields;
  }

  #bindParams(): void {
    this.#paramsChanged = false;
    if (!this.#params) return;
    bindToQuery(this.#params, this.#fields[Field.Search], () => (this.#paramsChanged = true));
  }

  #set(field: Exclude<Field, Field.Origin>, value: string): void {
    const text = toWellFormed(value);
    this.#fields = parser.update(this.#fields[Field.Href], field, text) ?? this.#fields;
  }

  toString(): string {
    return this.#current[Field.Href];
  }

  get href(): string {
    return this.#current[Field.Href];
  }
  set href(value: string) {
    this.#fields = mustParse([value]);
    this.#bindParams();
  }

  get origin(): string {
    return this.#fields[Field.Origin];
  }

  get protocol(): string {
    return this.#fields[Field.Protocol];
  }
  set protocol(value: string) {
    this.#set(Field.Protocol, value);
  }

  get username(): string {
    return this.#fields[Field.Username];
  }
  set username(value: string) {
    this.#set(Field.Username, value);
  }

  get password(): string {
    return this.#fields[Field.Password];
  }
  set password(value: string) {
    this.#set(Field.Password, value);
  }

  get host(): string {
    return this.#fields[Field.Host];
  }
  set host(value: string) {
    this.#set(Field.Host, value);
  }

  get hostname(): string {
    return this.#fields[Field.Hostname];
  }
  set hostname(value: string) {
    this.#set(Field.Hostname, value);
  }

  get port(): string {
    return this.#fields[Field.Port];
  }
  set port(value: string) {
    this.#set(Field.Port, value);
  }

  get pathname(): string {
    return this.#fields[Field.Pathname];
  }
  set pathname(value: string) {
    this.#set(Field.Pathname, value);
  }

  get search(): string {
    return this.#current[Field.Search];
  }
  set search(value: string) {
    this.#set(Field.Search, value);
    this.#bindParams();
  }

  get searchParams(): URLSearchParams {
    if (!this.#params) {
      this.#params = new URLSearchParams();
      this.#bindParams();
    }
    return this.#params;
  }

  get hash(): string {
    return this.#fields[Field.Hash];
  }
  set hash(value: string) {
    this.#set(Field.Hash, value);
  }

  toJSON(): string {
    return this.#current[Field.Href];
  }
}
defineInterface(
  URL,
  'URL',
  showing(
    'href',
    'origin',
    'protocol',
    'username',
    'password',
    'host',
    'hostname',
    'port',
    'pathname',
    'search',
    'searchParams',
    'hash',
  ),
);
