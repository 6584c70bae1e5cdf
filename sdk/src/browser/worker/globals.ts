// The Worker's globals, as a guest should find them.
import { defineHidden } from '../../../../guest/core/builtins.ts';
import { TAKEN_GLOBALS } from '../../core/declarations/names.ts';
import { randomHex } from '../../core/json.ts';
import { letJsonWriteBigInts } from './stringify.ts';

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
  defineHidden(globalThis, 'global', globalThis);
  letJsonWriteBigInts();
}

/** Says what is wrong, if anything is. A `data:` URL tries the policy without touching a network. */
export async function findBreach(): Promise<string | undefined> {
  if (origin !== 'null') return 'its origin is not opaque';
  return fetch('data:,hutch-checks-that-this-is-refused').then(
    () => 'its policy does not forbid requests',
    () => undefined,
  );
}
