/** The application as a peer of the broker for long-lived workers, over one connection. */
import { Buffer } from 'node:buffer';
import { NEWEST_FEATURES } from '../../../guest/workers/rpc/features.ts';
import { BODILESS_STATUSES } from '../../../guest/workers/rpc/http.ts';
import {
  ignore,
  pairsOf,
  type Content,
  type Platform,
  type RequestParts,
} from '../../../guest/workers/rpc/platform.ts';
import type { RpcFrame } from '../../../guest/workers/rpc/protocol.ts';
import { Session } from '../../../guest/workers/rpc/session.ts';
import { makeResultsPromises } from '../../../guest/workers/rpc/stubs.ts';
import { HutchError } from '../core/errors.ts';
import { isPlainValue } from '../core/values.ts';
import type { Connection } from './connection.ts';

export { WorkerLoader } from '../../../guest/workers/rpc/loader.ts';
export { RpcTarget } from '../../../guest/workers/rpc/stub-state.ts';

export type WireFrame = Omit<RpcFrame, 'bytes'> & { bytes?: string };

function takeRequest(input: unknown, given?: unknown): RequestParts {
  const init = given as RequestInit | undefined;
  const request = new Request(input as string, { ...init, duplex: 'half' } as RequestInit);
  const { url, method, redirect, signal } = request;
  // A Request makes a stream of any body, and each chunk of that would cost a round trip.
  const body = init?.body;
  const content = typeof body === 'string' || body instanceof Uint8Array ? body : request.body;
  return { url, method, redirect, signal, content, headers: [...request.headers].flat() };
}

const asBody = (content: Content): BodyInit | null =>
  (typeof content === 'string' ? Buffer.from(content) : content) as BodyInit | null;

const HTTP: Pick<Platform, 'takeRequest' | 'takeResponse' | 'makeRequest' | 'makeResponse'> = {
  takeRequest,

  takeResponse(response) {
    if (!(response instanceof Response)) return undefined;
    const { status, statusText, body, type } = response;
    const headers = new Headers(response.headers);
    // Node's fetch has decompressed the body, and left the headers as they were.
    if (type !== 'default' && headers.has('content-encoding')) {
      for (const name of ['content-encoding', 'content-length']) headers.delete(name);
    }
    return { status, statusText, headers: [...headers].flat(), content: body };
  },

  makeRequest({ url, method, headers, content, redirect }) {
    const init = { method, headers: pairsOf(headers), body: asBody(content), redirect };
    return new Request(url, { ...init, duplex: 'half' } as RequestInit);
  },

  makeResponse({ status, statusText, headers, content, url = '', redirected = false }) {
    const body = BODILESS_STATUSES.includes(status) ? null : asBody(content);
    const response = new Response(body, { status, statusText, headers: pairsOf(headers) });
    return Object.defineProperties(response, {
      url: { value: url },
      redirected: { value: redirected },
    });
  },
};

export class WorkersLink {
  readonly session: Session;
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
    makeResultsPromises();
    const platform: Platform = {
      ...HTTP,
      isHost: true,
      send: (kind, flags, id, target, value, bytes) => {
        const text = bytes && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
        const frame = { kind, flags, id, target, value, bytes: text?.toString('base64') };
        connection.notify('workers', frame);
        if (connection.isLost) this.#fail();
        connection.keepAlive(this.session.isWaiting);
      },
      flush: ignore,
      isPlain: isPlainValue,
      encodeText: (text) => Buffer.from(text),
      bytesOfBlob: () => undefined,
      clearTimer: ignore,
      report: (thrown) => process.emitWarning(thrown instanceof Error ? thrown : String(thrown)),
    };
    this.session = new Session(platform, NEWEST_FEATURES);
    void connection.exited.then(() => this.#fail());
  }

  receive(frame: WireFrame): void {
    // A copy, since a small Buffer is part of a pool.
    const bytes = frame.bytes && new Uint8Array(Buffer.from(frame.bytes, 'base64')).buffer;
    this.session.receive({ ...frame, bytes: bytes || undefined });
    this.#connection.keepAlive(this.session.isWaiting);
  }

  #fail(): void {
    const message = 'the hutch program has ended, and its workers with it';
    this.session.failAll(new HutchError('SandboxUnavailable', message));
  }
}
