// Values in RPC: the structured-clone codec, with stubs, streams and HTTP messages added.
import { fromTagged, toTagged } from '../../values/clone.ts';
import { VIEW_TYPES } from '../../values/tags.ts';
import { cannotClone, joinError, splitError, type ErrorParts } from './errors.ts';
import { readRequest, readResponse, writeRequest, writeResponse } from './http.ts';
import type { Incoming, Outgoing, Purpose } from './messages.ts';
import { isObject, pairsOf, web, type Readable, type Writable } from './platform.ts';
import type { Extent, Packed, RequestPayload, ResponsePayload } from './protocol.ts';
import { ImportRemote, LocalRemote } from './remotes.ts';
import { exportReadable, exportWritable, importReadable, importWritable } from './streams.ts';
import { RpcTarget, stateOf, type Remote } from './stub-state.ts';
import { makeService, makeStub, remoteOf } from './stubs.ts';

type Tagged = [tag: string, payload: unknown];
type View = [kind: string, buffer: ArrayBuffer, offset: number, length: number];
type ViewType = new (buffer: ArrayBuffer, offset: number, length: number) => object;

const COPIED = new Set([
  'Array',
  'Date',
  'RegExp',
  'Map',
  'Set',
  'Number',
  'String',
  'Boolean',
  'BigInt',
]);

const kindOf = (value: object): string => Object.prototype.toString.call(value).slice(8, -1);

/** Whether the structured-clone codec can copy it with no help from here. */
export function isCopied(value: object): boolean {
  if (stateOf(value)) return false;
  if (Object.getPrototypeOf(value) === Object.prototype || ArrayBuffer.isView(value)) return true;
  return COPIED.has(kindOf(value)) || value instanceof ArrayBuffer;
}

function refuse(value: object, purpose: Purpose): Error {
  const name = typeof value === 'function' ? 'function' : (value.constructor?.name ?? 'object');
  const place = purpose === 'rpc' ? 'sent over RPC' : 'placed in env or props';
  return cannotClone(`A value of type "${name}" cannot be ${place}.`);
}

function encodeView(out: Outgoing, view: ArrayBufferView, kind: string): Tagged {
  const { buffer, byteOffset, byteLength } = view;
  const length = kind === 'DataView' ? byteLength : (view as Uint8Array).length;
  // In Node the rest of the buffer is a pool, which holds other people's bytes.
  return out.session.platform.isHost
    ? ['View', [kind, buffer.slice(byteOffset, byteOffset + byteLength), 0, length]]
    : ['View', [kind, buffer, byteOffset, length]];
}

function encodeBlob(out: Outgoing, blob: { type: string }): Tagged | undefined {
  const bytes = out.session.platform.bytesOfBlob(blob);
  return bytes && ['Blob', [out.attach(bytes), blob.type]];
}

function encodeMoved(out: Outgoing, value: object, kind: string): Tagged | undefined {
  const { platform } = out.session;
  switch (kind) {
    case 'Request': {
      const parts = platform.takeRequest(value);
      return [kind, [writeRequest(out, parts), parts.redirect]];
    }
    case 'Response':
      return [kind, writeResponse(out, platform.takeResponse(value)!)];
    case 'ReadableStream':
      return [kind, out.refer(exportReadable(value as Readable))];
    case 'WritableStream':
      return [kind, out.refer(exportWritable(value as Writable))];
  }
}

function encodeStub(out: Outgoing, value: object, remote: Remote, purpose: Purpose): Tagged {
  if (purpose === 'data' || (purpose === 'bindings' && !remote.isService)) {
    throw cannotClone('Only a service stub, such as ctx.exports.Name({}), can be in env or props.');
  }
  const index = out.refer(remote.reference!(out.session));
  if (remote.isService) return ['Service', index];
  out.stubs.push(value as Disposable);
  return ['Stub', index];
}

function encode(out: Outgoing, value: object, purpose: Purpose): Tagged | undefined {
  const remote = remoteOf(value);
  if (remote) return encodeStub(out, value, remote, purpose);
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === Array.prototype) return undefined;
  if (typeof value === 'function' || value instanceof RpcTarget) {
    // The host has no entrypoints, so its functions are its bindings.
    const isService = purpose === 'bindings' && out.session.platform.isHost;
    if (purpose !== 'rpc' && !isService) throw refuse(value, purpose);
    return ['Stub', out.refer({ ...new LocalRemote(value).takeTarget(), isService })];
  }
  if (value instanceof Error) return ['Thrown', splitError(out.session, value)];

  const kind = kindOf(value);
  if (COPIED.has(kind)) return undefined;
  if (kind === 'ArrayBuffer') return ['Bytes', out.attach(new Uint8Array(value as ArrayBuffer))];
  if (ArrayBuffer.isView(value) && VIEW_TYPES.has(kind)) return encodeView(out, value, kind);
  if (kind === 'Headers') return [kind, [...(value as Iterable<string[]>)].flat()];
  const tagged =
    kind === 'Blob' || kind === 'File'
      ? encodeBlob(out, value as { type: string })
      : purpose === 'rpc' && encodeMoved(out, value, kind);
  if (tagged) return tagged;
  throw refuse(value, purpose);
}

function decodeView([kind, buffer, offset, length]: View): object | undefined {
  const Type = VIEW_TYPES.get(kind) as ViewType | undefined;
  return Type && buffer instanceof ArrayBuffer ? new Type(buffer, offset, length) : undefined;
}

function decode(from: Incoming, tag: string, payload: unknown): unknown {
  const { platform } = from.session;
  switch (tag) {
    case 'Stub': {
      const stub = makeStub(ImportRemote.take(from, payload, false));
      from.stubs.push(stub);
      return stub;
    }
    case 'Service':
      return makeService(ImportRemote.take(from, payload, true));
    case 'Thrown':
      return joinError(payload as ErrorParts);
    case 'Bytes':
      return from.takeBytes(payload as Extent);
    case 'View':
      return decodeView(payload as View);
    case 'Blob': {
      const [extent, type] = payload as [Extent, string];
      return new web.Blob([from.takeBytes(extent)], { type });
    }
    case 'Headers':
      return new web.Headers(pairsOf(payload as string[]));
    case 'Request': {
      const [request, redirect] = payload as [RequestPayload, string];
      return platform.makeRequest(readRequest(from, request, redirect), false);
    }
    case 'Response':
      return platform.makeResponse(readResponse(from, payload as ResponsePayload), false);
    case 'ReadableStream':
      return importReadable(from, payload);
    case 'WritableStream':
      return importWritable(from, payload);
  }
}

/** Throws a DataCloneError for what cannot cross. The result may share parts with the value. */
export function pack(out: Outgoing, value: unknown, purpose: Purpose): Packed {
  if (value === undefined) return [];
  if (out.session.platform.isPlain(value)) return [value];
  try {
    return [toTagged(value, { encode: (object) => encode(out, object, purpose) }), 1];
  } catch (thrown) {
    throw (thrown as Error)?.name === 'CloneError'
      ? cannotClone((thrown as Error).message)
      : thrown;
  }
}

/** For `env` and `props`. */
export function packBindings(out: Outgoing, value: unknown, field: string): Packed {
  if (value !== undefined && !isObject(value)) throw new TypeError(`${field} must be an object.`);
  return pack(out, value, 'bindings');
}

export function unpack(from: Incoming, packed: Packed): unknown {
  if (!packed[1]) return packed[0];
  return fromTagged(packed[0], { decode: (tag, payload) => decode(from, tag, payload) });
}
