// What readable-stream gets for the Node modules that it requires: see guest/build/bundle.mjs.
import { host } from '../core/core.unit.ts';
import { events } from './node-events.unit.ts';

export { AbortController, AbortSignal } from '../web/abort.unit.ts';
export { Buffer } from './buffer-class.unit.ts';
export { StringDecoder } from './node-string-decoder.unit.ts';

export const { EventEmitter, addAbortListener } = events;

export function nextTick(callback: (...args: unknown[]) => void, ...args: unknown[]): void {
  host.enqueueJob(() => callback(...args));
}
