// The Worker's globals, as a guest should find them.
import { defineHidden } from '../../../../guest/core/builtins.ts';
import { TAKEN_GLOBALS } from '../../core/declarations/names.ts';
import { randomHex } from '../../core/json.ts';
import { timed } from './link.ts';

/** Taken before the core puts its own in their place. */
const { setTimeout, setInterval, clearTimeout, clearInterval, queueMicrotask } = globalThis;

/** What the frame's policy does not govern: threads that no ping reaches, the frame, and devices. */
const REMOVED = [
  'Worker',
  'SharedWorker',
  'BroadcastChannel',
  'Notification',
  'navigator',
  'postMessage',
  'close',
];

function remove(name: string, from: object | null): void {
  for (let holder = from; holder; holder = Object.getPrototypeOf(holder)) {
    Reflect.deleteProperty(holder, name);
  }
}

/** The declarations promise this global, though a Worker may inherit one, such as `fonts` or `when`. */
export function makeRoomFor(ident: string): void {
  if (!TAKEN_GLOBALS.has(ident) && !(ident in {})) remove(ident, Object.getPrototypeOf(globalThis));
}

/** A browser may keep its own for secure contexts, and not count this as one. */
function randomUUID(): string {
  const digits = randomHex(16);
  const variant = '89ab'[parseInt(digits[16], 16) % 4];
  return digits.replace(/(.{8})(.{4}).(.{3}).(.{3})/, `$1-$2-4$3-${variant}$4-`);
}

/** Chromium's own also rejects a promise that nobody can reach, which would fail the run. */
async function databases(): Promise<never> {
  throw new DOMException('Access to the IndexedDB API is denied in this context.', 'SecurityError');
}

export function prepareGlobals(): void {
  if (globalThis.IDBFactory) defineHidden(IDBFactory.prototype, 'databases', databases);
  if (!crypto.randomUUID) defineHidden(crypto, 'randomUUID', randomUUID);
  for (const name of REMOVED) remove(name, globalThis);
  const timeout = timed(setTimeout);
  const globals = {
    global: globalThis,
    setTimeout: timeout,
    setInterval: timed(setInterval),
    setImmediate: (callback: () => void, ...args: unknown[]) => timeout(callback, 0, ...args),
    clearTimeout,
    clearInterval,
    clearImmediate: clearTimeout,
    queueMicrotask,
  };
  for (const [name, value] of Object.entries(globals)) defineHidden(globalThis, name, value);
}

/** Says what is wrong, if anything is. A `data:` URL tries the policy without touching a network. */
export async function findBreach(): Promise<string | undefined> {
  if (origin !== 'null') return 'its origin is not opaque';
  return fetch('data:,hutch-checks-that-this-is-refused').then(
    () => 'its policy does not forbid requests',
    () => undefined,
  );
}
