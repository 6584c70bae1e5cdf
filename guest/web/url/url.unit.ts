// URL and URLSearchParams.
import { defineInterface, showing, toWellFormed } from '../idl.ts';
import { hrefOf, parse, parser, type Parts } from './parts.ts';
import { bindToQuery, URLSearchParams } from './search-params.ts';
import type { Field } from './url-parser.unit.ts';

export { URLSearchParams };

const tryParse = (input: unknown, base?: unknown): Parts | undefined =>
  parse(toWellFormed(input), base === undefined ? base : toWellFormed(base));

function mustParse(input: unknown, base?: unknown): Parts {
  const parts = tryParse(input, base);
  if (parts) return parts;
  throw Object.assign(new TypeError('Invalid URL'), { code: 'ERR_INVALID_URL', input: `${input}` });
}

export class URL {
  #stored: Parts;
  #params: URLSearchParams | undefined;
  /** The query is written when it is next read, so that many appends take linear time. */
  #paramsChanged = false;

  constructor(input: string | URL, base?: string | URL) {
    this.#stored = mustParse(input, base);
  }

  static canParse(input: string | URL, base?: string | URL): boolean {
    return tryParse(input, base) !== undefined;
  }

  static parse(input: string | URL, base?: string | URL): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  get #parts(): Parts {
    if (this.#paramsChanged) this.#stored.query = this.#params!.size ? `?${this.#params}` : '';
    this.#paramsChanged = false;
    return this.#stored;
  }

  #bindParams(): void {
    this.#paramsChanged = false;
    if (this.#params)
      bindToQuery(this.#params, this.#stored.query, () => (this.#paramsChanged = true));
  }

  #assign(field: Field, value: string): void {
    this.#stored = parser().assign(hrefOf(this.#parts), field, toWellFormed(value));
    if (field === 'search') this.#bindParams();
  }

  get href(): string {
    return hrefOf(this.#parts);
  }
  set href(value: string) {
    this.#stored = mustParse(value);
    this.#bindParams();
  }

  get origin(): string {
    return this.#stored.origin;
  }

  get protocol(): string {
    return this.#stored.protocol;
  }
  set protocol(value: string) {
    this.#assign('protocol', value);
  }

  get username(): string {
    return this.#stored.username;
  }
  set username(value: string) {
    this.#assign('username', value);
  }

  get password(): string {
    return this.#stored.password;
  }
  set password(value: string) {
    this.#assign('password', value);
  }

  get host(): string {
    const { hostname, port } = this.#stored;
    return port ? `${hostname}:${port}` : hostname;
  }
  set host(value: string) {
    this.#assign('host', value);
  }

  get hostname(): string {
    return this.#stored.hostname;
  }
  set hostname(value: string) {
    this.#assign('hostname', value);
  }

  get port(): string {
    return this.#stored.port;
  }
  set port(value: string) {
    this.#assign('port', value);
  }

  get pathname(): string {
    return this.#stored.pathname;
  }
  set pathname(value: string) {
    this.#assign('pathname', value);
  }

  get search(): string {
    return this.#parts.query === '?' ? '' : this.#stored.query;
  }
  set search(value: string) {
    this.#assign('search', value);
  }

  get hash(): string {
    return this.#stored.fragment === '#' ? '' : this.#stored.fragment;
  }
  set hash(value: string) {
    this.#assign('hash', value);
  }

  get searchParams(): URLSearchParams {
    if (!this.#params) {
      this.#params = new URLSearchParams();
      this.#bindParams();
    }
    return this.#params;
  }

  toString(): string {
    return hrefOf(this.#parts);
  }
  toJSON(): string {
    return hrefOf(this.#parts);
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
