// util.MIMEType and util.MIMEParams, by the MIME Sniffing Standard.
import { withCode } from './errors.ts';

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const VALUE = /^[\t -~\x80-\xff]*$/;
/** A parameter's name, and then its quoted or its bare value. */
const PARAMETER = /;[\t\n\r ]*([^;=]*)(?:=(?:"((?:\\[^]?|[^"\\])*)"?[^;]*|([^;]*)))?/g;

function checked(syntax: RegExp, what: string, given: unknown): string {
  if (syntax.test(`${given}`)) return `${given}`;
  throw withCode(
    'ERR_INVALID_MIME_SYNTAX',
    new TypeError(`The MIME syntax for a ${what} in "${given}" is invalid`),
  );
}

export class MIMEParams {
  readonly #values = new Map<string, string>();

  delete(name: string): void {
    this.#values.delete(name);
  }
  get(name: string): string | null {
    return this.#values.get(name) ?? null;
  }
  has(name: string): boolean {
    return this.#values.has(name);
  }
  set(name: string, value: string): void {
    this.#values.set(
      checked(TOKEN, 'parameter name', name),
      checked(VALUE, 'parameter value', value),
    );
  }
  entries(): Iterator<[string, string]> {
    return this.#values.entries();
  }
  keys(): Iterator<string> {
    return this.#values.keys();
  }
  values(): Iterator<string> {
    return this.#values.values();
  }
  [Symbol.iterator](): Iterator<[string, string]> {
    return this.entries();
  }

  toString(): string {
    const quoted = (value: string): string =>
      TOKEN.test(value) ? value : `"${value.replace(/["\\]/g, '\\$&')}"`;
    return Array.from(this.#values, ([name, value]) => `${name}=${quoted(value)}`).join(';');
  }
  toJSON(): string {
    return this.toString();
  }
}

export class MIMEType {
  #type = '';
  #subtype = '';
  readonly #params = new MIMEParams();

  constructor(given: unknown) {
    const [, type, subtype = '', rest = ''] = /^([^/]*)(?:\/([^;]*)([^]*))?/.exec(
      `${given}`.trim(),
    )!;
    this.type = type;
    this.subtype = subtype.trimEnd();
    for (const [, key, quoted, bare] of rest.matchAll(PARAMETER)) {
      const name = key.toLowerCase();
      const value = quoted?.replace(/\\([^])/g, '$1') ?? (bare?.trimEnd() || undefined);
      if (value !== undefined && TOKEN.test(name) && VALUE.test(value) && !this.#params.has(name))
        this.#params.set(name, value);
    }
  }

  get type(): string {
    return this.#type;
  }
  set type(value: string) {
    this.#type = checked(TOKEN, 'type', value).toLowerCase();
  }
  get subtype(): string {
    return this.#subtype;
  }
  set subtype(value: string) {
    this.#subtype = checked(TOKEN, 'subtype', value).toLowerCase();
  }
  get essence(): string {
    return `${this.#type}/${this.#subtype}`;
  }
  get params(): MIMEParams {
    return this.#params;
  }

  toString(): string {
    const params = `${this.#params}`;
    return params ? `${this.essence};${params}` : this.essence;
  }
  toJSON(): string {
    return this.toString();
  }
}
