// What Request and Response share. A body that is text or bytes becomes a stream only on demand.
import type { Blob } from '../blob.unit.ts';
import { isBufferSource, native, utf8, viewOf, withoutBom, type ByteArray } from '../bytes.ts';
import { exposeMembers, isObject, tagOf, toWellFormed } from '../idl.ts';
import type { ReadableStream } from '../streams.unit.ts';
import type { FormData } from './form-data.unit.ts';
import { flattenHeaders, Headers, unflattenHeaders, type FlatHeaders } from './headers.unit.ts';

/** Bytes may be shared between bodies, so nobody may change them. */
export type Content = string | Uint8Array | ReadableStream<Uint8Array> | null;

export const TEXT_TYPE = 'text/plain;charset=UTF-8';
/** As a constructor's first argument, this says that the second needs no checks. */
export const ASSEMBLED = Symbol();

export interface BodyParts {
  headers: Headers | FlatHeaders;
  content: Content;
}

const blobs = (): typeof import('../blob.unit.ts') => loadUnit('blob');
const forms = (): typeof import('./form-data.unit.ts') => loadUnit('form-data');
const streams = (): typeof import('../streams.unit.ts') => loadUnit('streams');

export const isStream = (value: unknown): value is ReadableStream<Uint8Array> =>
  typeof value === 'object' && tagOf(value) === 'ReadableStream';

const isSpent = (stream: ReadableStream): boolean => stream.locked || streams().isDisturbed(stream);

function extract(init: unknown): [content: Content, type?: string] {
  if (isBufferSource(init)) return [viewOf(init).slice()];
  if (isStream(init)) {
    if (isSpent(init)) throw new TypeError('The body stream is locked, or has been read from');
    return [init];
  }
  switch (tagOf(init)) {
    case 'Blob':
    case 'File':
      return [blobs().bytesOf(init as Blob), (init as Blob).type];
    case 'FormData':
      return forms().encodeForm(init as FormData);
    case 'URLSearchParams':
      return [`${init}`, 'application/x-www-form-urlencoded;charset=UTF-8'];
  }
  if (isObject(init) && Symbol.asyncIterator in init) {
    return [streams().ReadableStream.from(encodeChunks(init as AsyncIterable<unknown>))];
  }
  return [toWellFormed(init), TEXT_TYPE];
}

async function* encodeChunks(chunks: AsyncIterable<unknown>): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks)
    yield typeof chunk === 'string' ? utf8(chunk) : viewOf(chunk, 'A chunk');
}

/** The content of a body as a program gave it. Adds the Content-Type that goes with it. */
export function toContent(init: unknown, headers: Headers): Content {
  if (init === null || init === undefined) return null;
  const [content, type] = extract(init);
  if (type && !headers.has('content-type')) headers.set('content-type', type);
  return content;
}

function toBytes(content: Content): ByteArray | Promise<ByteArray> {
  if (isStream(content)) return streams().readAll(content);
  return content instanceof Uint8Array ? content.slice() : utf8(content ?? '');
}

/** Takes the body's text, bytes or stream, and marks it as used. Throws if it was used before. */
export let takeBody: (message: Body) => Content;
/** The content for a clone. */
export let teeBody: (message: Body) => Content;
/** Name, value, name, value... Nobody may change it. */
export let flatHeadersOf: (message: Body) => string[];

export class Body {
  #headers: Headers | FlatHeaders;
  #content: Content;
  #taken = false;

  static {
    takeBody = (message) => message.#take();
    teeBody = (message) => {
      let content = message.#unused();
      if (isStream(content)) [message.#content, content] = content.tee();
      return content;
    };
    flatHeadersOf = (message) => {
      const headers = message.#headers;
      return headers instanceof Headers ? flattenHeaders(headers) : headers.flat;
    };
  }

  constructor({ headers, content }: BodyParts) {
    this.#headers = headers;
    this.#content = content;
  }

  #unused(): Content {
    const content = this.#content;
    if (this.#taken || (isStream(content) && isSpent(content))) {
      throw new TypeError('Body is unusable: Body has already been read');
    }
    return content;
  }

  #take(): Content {
    const content = this.#unused();
    this.#taken = content !== null;
    return content;
  }

  get headers(): Headers {
    const headers = this.#headers;
    return headers instanceof Headers ? headers : (this.#headers = unflattenHeaders(headers));
  }

  get body(): ReadableStream<Uint8Array> | null {
    const content = this.#content;
    if (content === null || isStream(content)) return content;
    const stream = streams().streamOf(typeof content === 'string' ? utf8(content) : content);
    if (this.#taken) void stream.getReader().cancel();
    return (this.#content = stream);
  }

  get bodyUsed(): boolean {
    return this.#taken || (isStream(this.#content) && streams().isDisturbed(this.#content));
  }

  async #text(): Promise<string> {
    const content = this.#take() ?? '';
    if (typeof content === 'string') return withoutBom(content);
    return withoutBom(native.decodeUtf8(isStream(content) ? await toBytes(content) : content));
  }

  text(): Promise<string> {
    return this.#text();
  }
  async json(): Promise<unknown> {
    return JSON.parse(await this.#text());
  }
  async bytes(): Promise<ByteArray> {
    return toBytes(this.#take());
  }
  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await toBytes(this.#take())).buffer;
  }

  async blob(): Promise<Blob> {
    const type = this.headers.get('content-type')?.replace(/\s*;\s*/g, ';');
    return new (blobs().Blob)([await toBytes(this.#take())], { type });
  }

  async formData(): Promise<FormData> {
    return forms().decodeForm(await toBytes(this.#take()), this.headers.get('content-type') ?? '');
  }
}
exposeMembers(Body.prototype);
