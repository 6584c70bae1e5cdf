import { defineInterface, showing, type PairsInit } from '../idl.ts';
import { Body, fillBody, teeBody, toContent, type Content } from './body.ts';
import { cloneHeaders, Headers, makeImmutable } from './headers.unit.ts';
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

const BODILESS_STATUSES = [101, 103, 204, 205, 304];
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

/** Makes a response with no checks. */
let assemble: (head: Partial<Head>, headers: Headers, content: Content) => Response;

export class Response extends Body {
  readonly #head: Head;

  static {
    assemble = (head, headers, content) => {
      const response = new Response();
      Object.assign(response.#head, head);
      fillBody(response, headers, content);
      return response;
    };
  }

  constructor(body?: unknown, init?: ResponseInit | null) {
    const status = init?.status === undefined ? 200 : Math.trunc(init.status);
    if (!(status >= 200 && status <= 599)) {
      throw new RangeError('init["status"] must be in the range of 200 to 599, inclusive.');
    }
    const statusText = `${init?.statusText ?? ''}`;
    if (/[^\t -~\x80-\xff]/.test(statusText)) throw new TypeError('Invalid statusText');
    const headers = new Headers(init?.headers);
    const content = toContent(body, headers);
    if (content !== null && BODILESS_STATUSES.includes(status)) {
      throw new TypeError(`A response with status ${status} cannot have a body.`);
    }
    super(headers, content);
    this.#head = { status, statusText, type: 'default', url: '', redirected: false };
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
    return assemble({ status: +status }, makeImmutable(new Headers({ location })), null);
  }

  static error(): Response {
    return assemble({ status: 0, type: 'error' }, makeImmutable(new Headers()), null);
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

/** A response that came from elsewhere. Its headers are immutable, and `content` is not copied. */
export function receivedResponse(
  { headers, ...head }: Partial<Head> & ResponseInit,
  content: Content,
): Response {
  const body = BODILESS_STATUSES.includes(head.status!) ? null : content;
  return assemble(head, makeImmutable(new Headers(headers)), body);
}
