// The part of the web's APIs that is in the boot heap: a stub for each name.
import { defineHidden, defineLazyGlobals } from '../core/core.unit.ts';

type Methods = typeof import('./base64.unit.ts').uint8ArrayMethods;

/** These stay stubs for good, since `--freeze` leaves no way to replace them. */
function defineUint8ArrayMethods(target: object, names: (keyof Methods)[]): void {
  for (const name of names) {
    defineHidden(target, name, function (this: unknown, ...args: unknown[]): unknown {
      const unit = loadUnit<{ uint8ArrayMethods: Methods }>('base64');
      return Reflect.apply(unit.uint8ArrayMethods[name], this, args);
    });
  }
}

export function installWebApis(): void {
  defineHidden(globalThis, 'self', globalThis);
  defineLazyGlobals('abort', ['AbortController', 'AbortSignal']);
  defineLazyGlobals('base64', ['atob', 'btoa']);
  defineLazyGlobals('blob', ['Blob', 'File']);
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
    'ReadableStream',
    'TextDecoderStream',
    'TextEncoderStream',
    'TransformStream',
    'WritableStream',
  ]);
  defineLazyGlobals('structured-clone', ['structuredClone']);
  defineLazyGlobals('subtle', ['CryptoKey']);
  defineLazyGlobals('url', ['URL', 'URLSearchParams']);
  defineUint8ArrayMethods(Uint8Array, ['fromBase64', 'fromHex']);
  defineUint8ArrayMethods(Uint8Array.prototype, [
    'setFromBase64',
    'setFromHex',
    'toBase64',
    'toHex',
  ]);
}
