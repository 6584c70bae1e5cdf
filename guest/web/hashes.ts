// Digests, on src/worker/natives/hashes.c. A hash goes by the name that Node gives it.

/** A digest under way, which only the natives can use. */
export type HashState = object;

interface Natives {
  /** Starts a digest; with a key, an HMAC. */
  open(hash: string, key?: Uint8Array): HashState;
  update(state: HashState, data: Uint8Array): void;
  copy(state: HashState): HashState;
  finish(state: HashState): ArrayBuffer;
}

export const hashes = loadNatives<Natives>('hashes');

export function digestOf(hash: string, data: Uint8Array, key?: Uint8Array): ArrayBuffer {
  const state = hashes.open(hash, key);
  hashes.update(state, data);
  return hashes.finish(state);
}

/** Takes the same time wherever the two differ. */
export function equalInConstantTime(a: Uint8Array, b: Uint8Array): boolean {
  let difference = a.length ^ b.length;
  for (let at = 0; at < a.length; at++) difference |= a[at] ^ b[at];
  return difference === 0;
}
