import { defineInterface, showing, toWellFormed } from '../idl.ts';
import type { PairsInit } from '../pairs.ts';
import {
  ASSEMBLED,
  Body,
  teeBody,
  TEXT_TYPE,
  toContent,
  type BodyParts,
  type Content,
} from './body.ts';
import { cloneHeaders, Headers, makeImmutable, type FlatHeaders } from './headers.unit.ts';
import { toAbsoluteUrl } from './request.ts';

export interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: Headers | PairsInit;
}

interface Head {
  status: number;
  statusText: string;
  type: string;
  url: string;
  redirected: boolean;
}

interface Parts extends BodyParts {
  head: Head;
}

const BODILESS_STATUSES = [101, 103, 204, 205, 304];
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

const PLAIN: Head = { status: 200, statusText: '', type: 'default', url: '', redirected: false };
const TEXT: FlatHeaders = {
  flat: ['content-type', TEXT_TYPE],
  isChecked: true,
  isImmutable: false,
};

function read(body: unknown, init?: ResponseInit | null): Parts {
  if (init === undefined && typeof body === 'string')
    return { head: PLAIN, headers: TEXT, content: toWellFormed(body) };
  const status = init?.status === undefined ? 200 : Math.trunc(init.status);
  if (!(status >= 200 && status <= 599)) {
    throw new RangeError('init["status"] must be in the range of 200 to 599, inclusive.');
  }
  const statusText = `${init?.statusText ?? ''}`;
  if (statusText && /[^\t -~\x80-\xff]/.test(statusText)) throw new TypeError('Invalid statusText');
  const headers = new Headers(init?.headers);
  const content = toContent(body, headers);
  if (content !== null && BODILESS_STATUSES.includes(status)) {
    throw new TypeError(`A response with status ${status} cannot have a body.`);
  }
  const head = { status, statusText, type: 'default', url: '', redirected: false };
  return { head, headers, content };
}

const assemble = (head: Head, headers: Parts['headers'], content: Content): Response =>
  new Response(ASSEMBLED, { head, headers, content } as ResponseInit);

export class Response extends Body {
  readonly #head: Head;

  constructor(body?: unknown, init?: ResponseInit | null) {
    const parts = body === ASSEMBLED ? (init as Parts) : read(body, init);
    super(parts);
    this.#head = parts.head;
  }

  static json(value: unknown, init?: ResponseInit | null): Response {
    const text = JSON.stringify(value);
    if (text === undefined) throw new TypeError('Value is not JSON serializable');
    const headers = new Headers(init?.headers);
    if (!headers.has('content-type')) headers.set('content-type', 'application/json');
    return new Response(text, { status: init?.status, statusText: init?.statusText, headers });
  }

  static redirect(url: unknown, status = 302): Response {
    const location = toAbsoluteUrl(url);
    if (!REDIRECT_STATUSES.includes(+status)) throw new RangeError(`Invalid status code ${status}`);
    return assemble({ ...PLAIN, status: +status }, makeImmutable(new Headers({ location })), null);
  }

  static error(): Response {
    return assemble({ ...PLAIN, status: 0, type: 'error' }, makeImmutable(new Headers()), null);
  }

  get status(): number {
    return this.#head.status;
  }
  get statusText(): string {
    return this.#head.statusText;
  }
  get ok(): boolean {
    return this.#head.status >= 200 && this.#head.status <= 299;
  }
  get type(): string {
    return this.#head.type;
  }
  get url(): string {
    return this.#head.url;
  }
  get redirected(): boolean {
    return this.#head.redirected;
  }

  clone(): Response {
    return assemble(this.#head, cloneHeaders(this.headers), teeBody(this));
  }
}
defineInterface(
  Response,
  'Response',
  showing('status', 'statusText', 'headers', 'bodyUsed', 'ok', 'redirected', 'type', 'url'),
);

/** A response that the host or another worker sent. Nothing is copied. */
export function receivedResponse(
  { status, statusText = '', url = '', redirected = false }: Partial<Head> & { status: number },
  headers: Parts['headers'],
  content: Content,
): Response {
  const head = { status, statusText, type: 'default', url, redirected };
  return assemble(
    head,
    headers,
    status !== 200 && BODILESS_STATUSES.includes(status) ? null : content,
  );
}
