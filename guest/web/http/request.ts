import type { AbortSignal } from '../abort.unit.ts';
import { defineInterface, showing, tagOf } from '../idl.ts';
import type { PairsInit } from '../pairs.ts';
import {
  ASSEMBLED,
  Body,
  takeBody,
  teeBody,
  toContent,
  type BodyParts,
  type Content,
} from './body.ts';
import { cloneHeaders, Headers, isToken } from './headers.unit.ts';

/** The options that are one of a few words. The first of each is its default. */
const CHOICES = {
  cache: ['default', 'no-store', 'reload', 'no-cache', 'force-cache', 'only-if-cached'],
  credentials: ['same-origin', 'omit', 'include'],
  mode: ['cors', 'same-origin', 'no-cors'],
  redirect: ['follow', 'error', 'manual'],
};
const CARRIED = { integrity: '', keepalive: false, referrer: 'about:client', referrerPolicy: '' };

type Options = { [Name in keyof typeof CHOICES]?: string } & Partial<typeof CARRIED>;

export interface RequestInit extends Options {
  method?: string;
  headers?: Headers | PairsInit;
  body?: unknown;
  signal?: AbortSignal | null;
}

interface Parts extends BodyParts {
  url: string;
  method: string;
  options: Options | undefined;
  signal: AbortSignal | undefined;
}

export function toAbsoluteUrl(input: unknown): string {
  const url = loadUnit<typeof import('../url/url.unit.ts')>('url').URL.parse(input as string);
  if (!url) throw new TypeError(`Failed to parse URL from ${input}`);
  if (url.username || url.password) throw new TypeError('The URL must not include credentials');
  return url.href;
}

function toMethod(method: string): string {
  const upper = method.toUpperCase();
  if (['GET', 'POST', 'PUT', 'DELETE', 'HEAD', 'OPTIONS'].includes(upper)) return upper;
  if (isToken(method) && !['CONNECT', 'TRACE', 'TRACK'].includes(upper)) return method;
  throw new TypeError(`'${method}' is not a valid HTTP method.`);
}

function mergeOptions(inherited: Options | undefined, init: Record<string, unknown>): Options {
  const options: Record<string, unknown> = { ...inherited };
  for (const name in CARRIED) if (init[name] !== undefined) options[name] = init[name];
  for (const [name, choices] of Object.entries(CHOICES)) {
    if (init[name] === undefined) continue;
    if (!choices.includes(`${init[name]}`))
      throw new TypeError(`${name} must be one of: ${choices.join(', ')}`);
    options[name] = `${init[name]}`;
  }
  return options;
}

/** The signal that the request was given, if any. Unlike `request.signal`, it makes none. */
export let signalOf: (request: Request) => AbortSignal | undefined;

export class Request extends Body {
  readonly #url: string;
  readonly #method: string;
  readonly #options: Options | undefined;
  #signal: AbortSignal | undefined;

  static {
    signalOf = (request) => request.#signal;
    for (const name of [...Object.keys(CHOICES), ...Object.keys(CARRIED)] as (keyof Options)[]) {
      const standard =
        CHOICES[name as keyof typeof CHOICES]?.[0] ?? CARRIED[name as keyof typeof CARRIED];
      Object.defineProperty(this.prototype, name, {
        get(this: Request) {
          return this.#options?.[name] ?? standard;
        },
        configurable: true,
      });
    }
  }

  declare readonly redirect: 'follow' | 'error' | 'manual';
  declare readonly integrity: string;

  constructor(input: unknown, init?: RequestInit | null) {
    const parts = input === ASSEMBLED ? (init as Parts) : Request.#read(input, init);
    super(parts);
    this.#url = parts.url;
    this.#method = parts.method;
    this.#options = parts.options;
    this.#signal = parts.signal;
  }

  static #read(input: unknown, init?: RequestInit | null): Parts {
    const source = input instanceof Request ? input : undefined;
    const url = source ? source.#url : toAbsoluteUrl(input);
    const method =
      init?.method === undefined ? (source?.method ?? 'GET') : toMethod(`${init.method}`);
    const options = init
      ? mergeOptions(source && source.#options, init as Record<string, unknown>)
      : source && source.#options;
    const signal =
      init?.signal === undefined ? source && source.#signal : (init.signal ?? undefined);
    if (signal && tagOf(signal) !== 'AbortSignal')
      throw new TypeError('signal must be an AbortSignal');

    const headers = new Headers(init?.headers ?? source?.headers);
    const content = toContent(init?.body, headers) ?? (source ? takeBody(source) : null);
    if (content !== null && (method === 'GET' || method === 'HEAD')) {
      throw new TypeError('Request with GET/HEAD method cannot have body.');
    }
    return { url, method, options, signal, headers, content };
  }

  get url(): string {
    return this.#url;
  }
  get method(): string {
    return this.#method;
  }
  get destination(): string {
    return '';
  }
  get duplex(): string {
    return 'half';
  }

  get signal(): AbortSignal {
    return (this.#signal ??= new (loadUnit<typeof import('../abort.unit.ts')>(
      'abort',
    ).AbortController)().signal);
  }

  clone(): Request {
    return assemble({
      url: this.#url,
      method: this.#method,
      options: this.#options,
      signal: this.#signal,
      headers: cloneHeaders(this.headers),
      content: teeBody(this),
    });
  }
}
defineInterface(Request, 'Request', showing('method', 'url', 'headers', 'redirect', 'bodyUsed'));

const assemble = (parts: Parts): Request => new Request(ASSEMBLED, parts as RequestInit);

/** A request from the host or another worker, not copied. `url` comes from `toAbsoluteUrl`. */
export function receivedRequest(
  url: string,
  { method, redirect }: { method: string; redirect: string },
  headers: BodyParts['headers'],
  content: Content,
): Request {
  return assemble({
    url,
    method: method === 'GET' ? method : toMethod(`${method}`),
    options: redirect === 'manual' || redirect === 'error' ? { redirect } : undefined,
    signal: undefined,
    headers,
    content: method === 'GET' || method === 'HEAD' ? null : content,
  });
}
