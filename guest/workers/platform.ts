// The RPC's platform inside a worker, and the worker's one session.
import { log_level } from '../../src/wire/numbers.ts';
import { explainError, host, timers, writeLog } from '../core/core.unit.ts';
import { utf8 } from '../web/bytes.ts';
import {
  flatHeadersOf,
  receivedRequest,
  receivedResponse,
  Request,
  Response,
  signalOf,
  takeBody,
  toAbsoluteUrl,
  type Content,
} from '../web/http/fetch.unit.ts';
import { unflattenHeaders } from '../web/http/headers.unit.ts';
import { NEWEST_FEATURES } from './rpc/features.ts';
import type { Platform, Signal } from './rpc/platform.ts';
import { Session } from './rpc/session.ts';
import { noteException } from './trace.ts';
import { worker } from './worker.ts';

type Blobs = typeof import('../web/blob.unit.ts');

// prettier-ignore
const STATUS_TEXTS: Record<number, string> = {
  200: 'OK', 201: 'Created', 202: 'Accepted', 204: 'No Content', 205: 'Reset Content',
  206: 'Partial Content', 207: 'Multi-Status', 300: 'Multiple Choices', 301: 'Moved Permanently',
  302: 'Found', 303: 'See Other', 304: 'Not Modified', 307: 'Temporary Redirect',
  308: 'Permanent Redirect', 400: 'Bad Request', 401: 'Unauthorized', 402: 'Payment Required',
  403: 'Forbidden', 404: 'Not Found', 405: 'Method Not Allowed', 406: 'Not Acceptable',
  408: 'Request Timeout', 409: 'Conflict', 410: 'Gone', 411: 'Length Required',
  412: 'Precondition Failed', 413: 'Payload Too Large', 414: 'URI Too Long',
  415: 'Unsupported Media Type', 416: 'Range Not Satisfiable', 418: "I'm a teapot",
  422: 'Unprocessable Entity', 423: 'Locked', 429: 'Too Many Requests',
  451: 'Unavailable For Legal Reasons', 500: 'Internal Server Error', 501: 'Not Implemented',
  502: 'Bad Gateway', 503: 'Service Unavailable', 504: 'Gateway Timeout',
  507: 'Insufficient Storage',
};

export function reportError(thrown: unknown): void {
  explainError(thrown);
  noteException(session.scopes.current, thrown);
  writeLog(log_level.LOG_LEVEL_ERROR, ['Uncaught', thrown]);
}

const platform: Platform = {
  isHost: false,
  send: host.send,
  flush: host.flush,
  isPlain: host.isPlain,
  encodeText: utf8,
  bytesOfBlob: (blob) => loadUnit<Blobs>('blob').bytesOf(blob as InstanceType<Blobs['Blob']>),
  clearTimer: (timer) => timers.clearTimeout(timer as number),
  report: reportError,

  takeRequest(input, init) {
    const isReady = input instanceof Request && init === undefined;
    const request = isReady ? input : new Request(input, init as object | undefined);
    return {
      url: request.url,
      method: request.method,
      headers: flatHeadersOf(request),
      content: takeBody(request),
      redirect: request.redirect,
      signal: signalOf(request) as Signal | undefined,
    };
  },

  takeResponse(response) {
    if (!(response instanceof Response)) return undefined;
    const { status } = response;
    return {
      status,
      statusText: response.statusText || (STATUS_TEXTS[status] ?? ''),
      headers: flatHeadersOf(response),
      content: takeBody(response),
    };
  },

  makeRequest(parts, isImmutable) {
    const { isTrusted = false } = parts;
    const headers = { flat: parts.headers, isChecked: isTrusted, isImmutable };
    // A parent's requests come from HTTP clients, so their URLs are not normalized yet.
    const url = isTrusted && !worker.isParent ? parts.url : toAbsoluteUrl(parts.url);
    // Validate unchecked headers now: the receiver would trust them.
    const kept = isTrusted ? headers : unflattenHeaders(headers);
    return receivedRequest(url, parts, kept, parts.content as Content);
  },

  makeResponse(parts, isImmutable) {
    const headers = { flat: parts.headers, isChecked: false, isImmutable };
    return receivedResponse(parts, headers, parts.content as Content);
  },
};

export const session = new Session(platform, NEWEST_FEATURES);
