// URL and URLSearchParams, on the parser of whatwg-url. That package's own classes are not used:
// they write the query anew for every parameter that is added, and their errors lack Node's codes.
import * as standard from 'whatwg-url/lib/url-state-machine.js';
import { defineInterface, requireArguments, showing, toWellFormed } from '../idl.ts';
import { bindToQuery, URLSearchParams } from './search-params.ts';

export { URLSearchParams };

type UrlRecord = standard.UrlRecord;
type Input = [input: string | URL, base?: string | URL];

function tryParse(args: Input): UrlRecord | null {
  requireArguments(args, 1);
  const input = toWellFormed(args[0]);
  const baseURL = args[1] === undefined ? undefined : standard.basicURLParse(toWellFormed(args[1]));
  return baseURL === null ? null : standard.basicURLParse(input, { baseURL });
}

function mustParse(args: Input): UrlRecord {
  const record = tryParse(args);
  if (record) return record;
  const base = args[1] !== undefined && { base: `${args[1]}` };
  throw Object.assign(
    new TypeError('Invalid URL'),
    { code: 'ERR_INVALID_URL', input: `${args[0]}` },
    base,
  );
}

/** The record that `URL.parse` hands to the constructor, so that the input is parsed only once. */
let parsedAhead: UrlRecord | null = null;

export class URL {
  #record: UrlRecord;
  #params: URLSearchParams | undefined;
  /** The query is written when it is next read, so that many appends take linear time. */
  #paramsChanged = false;

  constructor(...args: Input) {
    this.#record = parsedAhead ?? mustParse(args);
    parsedAhead = null;
  }

  static canParse(...args: Input): boolean {
    return tryParse(args) !== null;
  }

  static parse(...args: Input): URL | null {
    parsedAhead = tryParse(args);
    return parsedAhead && new URL(...args);
  }

  /** The record, with its query brought up to date. */
  get #current(): UrlRecord {
    if (this.#paramsChanged) this.#record.query = `${this.#params}` || null;
    this.#paramsChanged = false;
    return this.#record;
  }

  #bindParams(): void {
    this.#paramsChanged = false;
    if (!this.#params) return;
    bindToQuery(this.#params, `?${this.#record.query ?? ''}`, () => (this.#paramsChanged = true));
  }

  /** Parses one component into the record, starting in that state of the standard's parser. */
  #parseInto(stateOverride: string, input: string): void {
    standard.basicURLParse(toWellFormed(input), { url: this.#record, stateOverride });
  }

  get #hasAuthority(): boolean {
    return !standard.cannotHaveAUsernamePasswordPort(this.#record);
  }

  toString(): string {
    return standard.serializeURL(this.#current);
  }

  get href(): string {
    return standard.serializeURL(this.#current);
  }
  set href(value: string) {
    this.#record = mustParse([value]);
    this.#bindParams();
  }

  get origin(): string {
    return standard.serializeURLOrigin(this.#record);
  }

  get protocol(): string {
    return `${this.#record.scheme}:`;
  }
  set protocol(value: string) {
    this.#parseInto('scheme start', `${value}:`);
  }

  get username(): string {
    return this.#record.username;
  }
  set username(value: string) {
    if (this.#hasAuthority) standard.setTheUsername(this.#record, toWellFormed(value));
  }

  get password(): string {
    return this.#record.password;
  }
  set password(value: string) {
    if (this.#hasAuthority) standard.setThePassword(this.#record, toWellFormed(value));
  }

  get host(): string {
    return this.#record.port === null ? this.hostname : `${this.hostname}:${this.#record.port}`;
  }
  set host(value: string) {
    if (!standard.hasAnOpaquePath(this.#record)) this.#parseInto('host', value);
  }

  get hostname(): string {
    return this.#record.host === null ? '' : standard.serializeHost(this.#record.host);
  }
  set hostname(value: string) {
    if (!standard.hasAnOpaquePath(this.#record)) this.#parseInto('hostname', value);
  }

  get port(): string {
    return `${this.#record.port ?? ''}`;
  }
  set port(value: string) {
    if (!this.#hasAuthority) return;
    if (`${value}`) this.#parseInto('port', value);
    else this.#record.port = null;
  }

  get pathname(): string {
    return standard.serializePath(this.#record);
  }
  set pathname(value: string) {
    if (standard.hasAnOpaquePath(this.#record)) return;
    this.#record.path = [];
    this.#parseInto('path start', value);
  }

  get search(): string {
    return this.#current.query ? `?${this.#record.query}` : '';
  }
  set search(value: string) {
    const text = `${value}`;
    this.#record.query = text ? '' : null;
    if (text) this.#parseInto('query', text.replace(/^\?/, ''));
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
    return this.#record.fragment ? `#${this.#record.fragment}` : '';
  }
  set hash(value: string) {
    const text = `${value}`;
    this.#record.fragment = text ? '' : null;
    if (text) this.#parseInto('fragment', text.replace(/^#/, ''));
  }

  toJSON(): string {
    return standard.serializeURL(this.#current);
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
