// The part of the web's APIs that is in the boot heap: a stub for each name.
import { defineHidden, defineLazyGlobals } from '../core/core.unit.ts';

export function installWebApis(): void {
  defineHidden(globalThis, 'self', globalThis);
  defineLazyGlobals('abort', ['AbortController', 'AbortSignal']);
  defineLazyGlobals('base64', ['atob', 'btoa']);
  defineLazyGlobals('blob', ['Blob', 'File']);
  defineLazyGlobals('compression', ['CompressionStream', 'DecompressionStream']);
  defineLazyGlobals('crypto', ['crypto']);
  defineLazyGlobals('dom-exception', ['DOMException']);
  defineLazyGlobals('encoding', ['TextDecoder', 'TextEncoder']);
  defineLazyGlobals('event-target', ['CustomEvent', 'Event', 'EventTarget']);
  defineLazyGlobals('fetch', ['fetch', 'Request', 'Response']);
  defineLazyGlobals('form-data', ['FormData']);
  defineLazyGlobals('headers', ['Headers']);
  defineLazyGlobals('performance', ['performance']);
  defineLazyGlobals('streams', [
    'ByteLengthQueuingStrategy',
    'CountQueuingStrategy',
    'ReadableByteStreamController',
    'ReadableStream',
    'ReadableStreamBYOBReader',
    'ReadableStreamBYOBRequest',
    'ReadableStreamDefaultController',
    'ReadableStreamDefaultReader',
    'TextDecoderStream',
    'TextEncoderStream',
    'TransformStream',
    'TransformStreamDefaultController',
    'WritableStream',
    'WritableStreamDefaultController',
    'WritableStreamDefaultWriter',
  ]);
  defineLazyGlobals('structured-clone', ['structuredClone']);
  defineLazyGlobals('subtle', ['CryptoKey']);
  defineLazyGlobals('url', ['URL', 'URLSearchParams']);
  defineLazyGlobals('url-pattern', ['URLPattern']);
}
