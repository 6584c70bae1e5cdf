// Requests and responses across the broker. A body stays off streams unless it is one already.
import { rpc_operation } from '../../../src/wire/numbers.ts';
import { Outgoing, type Address, type Incoming } from './messages.ts';
import { ignore, web, type Content, type RequestParts, type ResponseParts } from './platform.ts';
import { type BodyPayload, type RequestPayload, type ResponsePayload } from './protocol.ts';
import { exportReadable, importReadable } from './streams.ts';

/** In characters or in bytes. A larger body is streamed. */
const MAX_WHOLE_BODY = 4 << 20;
const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const CREDENTIAL_HEADERS = ['authorization', 'cookie'];
export const BODILESS_STATUSES = [204, 205, 304];

const isStream = (content: Content): content is Exclude<Content, string | Uint8Array | null> =>
  content !== null && typeof content !== 'string' && !(content instanceof Uint8Array);

function writeBody(out: Outgoing, payload: BodyPayload, content: Content): void {
  if (content === null) return;
  if (isStream(content) || content.length > MAX_WHOLE_BODY) {
    const source = typeof content === 'string' ? out.session.platform.encodeText(content) : content;
    payload.stream = out.refer(exportReadable(source));
  } else if (typeof content === 'string') {
    payload.text = content;
  } else {
    payload.bytes = out.attach(content);
  }
}

function readBody(from: Incoming, { text, bytes, stream }: BodyPayload): Content {
  if (typeof text === 'string') return text;
  if (bytes) return new Uint8Array(from.takeBytes(bytes));
  return stream === undefined ? null : importReadable(from, stream);
}

export function writeRequest(out: Outgoing, parts: RequestParts): RequestPayload {
  const payload: RequestPayload = { url: parts.url, method: parts.method, headers: parts.headers };
  writeBody(out, payload, parts.content);
  return payload;
}

export function writeResponse(out: Outgoing, parts: ResponseParts): ResponsePayload {
  const payload: ResponsePayload = {
    status: parts.status,
    statusText: parts.statusText,
    headers: parts.headers,
  };
  writeBody(out, payload, parts.content);
  return payload;
}

function readHeaders(headers: unknown): string[] {
  if (Array.isArray(headers)) return headers as string[];
  throw new Error('An RPC message holds malformed headers.');
}

export function readRequest(from: Incoming, sent: RequestPayload, redirect: string): RequestParts {
  const { url, method, headers } = sent;
  return { url, method, headers: readHeaders(headers), content: readBody(from, sent), redirect };
}

export function readResponse(from: Incoming, sent: ResponsePayload): ResponseParts {
  const { status, statusText, headers } = sent;
  if (!Number.isInteger(status) || status < 200 || status > 599 || typeof statusText !== 'string')
    throw new TypeError('The response has no status that can be passed on.');
  return { status, statusText, headers: readHeaders(headers), content: readBody(from, sent) };
}

const readAnswer = (answer: Incoming): ResponseParts =>
  readResponse(answer, answer.payload as ResponsePayload);

function headerOf(headers: string[], name: string): string | undefined {
  for (let i = 0; i < headers.length; i += 2) if (headers[i] === name) return headers[i + 1];
}

const without = (headers: string[], names: string[]): string[] =>
  headers.filter((_, at) => !names.includes(headers[at - (at % 2)]));

function discard({ content }: ResponseParts): void {
  if (isStream(content)) content.getReader().cancel().catch(ignore);
}

function withoutFragment(url: string): string {
  const at = url.indexOf('#');
  return at < 0 ? url : url.slice(0, at);
}

/** As the Fetch standard has it, except that Workers keep the type of a body that is dropped. */
function follow(request: RequestParts, status: number, location: string): void {
  if (request.redirect === 'error') throw new TypeError('The request was redirected.');
  if (status === 303 ? request.method !== 'HEAD' : status < 303 && request.method === 'POST') {
    request.method = 'GET';
    request.content = null;
    request.headers = without(request.headers, ['content-length']);
  }
  if (isStream(request.content)) throw new TypeError('A streamed body cannot follow a redirect.');
  const next = new web.URL(location, request.url);
  if (next.origin !== new web.URL(request.url).origin)
    request.headers = without(request.headers, CREDENTIAL_HEADERS);
  request.url = withoutFragment(next.href);
}

function declareLength({ session }: Address, request: RequestParts): void {
  const { content } = request;
  if (content === null || isStream(content)) return;
  const { length } = typeof content === 'string' ? session.platform.encodeText(content) : content;
  request.headers = [
    ...without(request.headers, ['content-length']),
    'content-length',
    `${length}`,
  ];
}

/** Each hop of a redirect goes to the same address. */
export async function fetchFrom(address: Address, input: unknown, init?: unknown): Promise<object> {
  const { session } = address;
  const request = session.platform.takeRequest(input, init);
  request.url = withoutFragment(request.url);
  if (request.method !== 'GET') {
    request.method = request.method.toUpperCase();
    declareLength(address, request);
  }
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    if (!request.url.startsWith('https:') && !request.url.startsWith('http:'))
      throw new TypeError(`Only http and https URLs can be fetched, not ${request.url}.`);
    const message = new Outgoing(session);
    const response = await address.ask({
      operation: rpc_operation.OPERATION_FETCH,
      message,
      payload: writeRequest(message, request),
      read: readAnswer,
      signal: request.signal,
    });
    const isFollowed = request.redirect !== 'manual' && REDIRECTS.includes(response.status);
    const location = isFollowed ? headerOf(response.headers, 'location') : undefined;
    if (location !== undefined || request.method === 'HEAD') {
      discard(response);
      response.content = null;
    } else if (response.content === null && !BODILESS_STATUSES.includes(response.status)) {
      response.content = '';
    }
    if (location === undefined) {
      response.url = request.url;
      response.redirected = hops > 0;
      return session.platform.makeResponse(response, true);
    }
    follow(request, response.status, location);
  }
  throw new TypeError(`There were more than ${MAX_REDIRECTS} redirects.`);
}

/** The Request for a handler. */
export function receiveRequest(from: Incoming, isTrusted = false): object {
  const parts = readRequest(from, from.payload as RequestPayload, 'manual');
  parts.isTrusted = isTrusted;
  return from.session.platform.makeRequest(parts, true);
}

/** The answer for what a handler returned. */
export function sendResponse(answer: Outgoing, value: unknown): ResponsePayload {
  const parts = answer.session.platform.takeResponse(value);
  if (!parts) throw new TypeError('The fetch handler did not return a Response.');
  return writeResponse(answer, parts);
}
