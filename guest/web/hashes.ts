// Digests, on src/worker/natives/hashes.c. A hash goes by the name that Node gives it.

interface Natives {
  digest(hash: string, data: Uint8Array): ArrayBuffer;
  hmac(hash: string, key: Uint8Array, data: Uint8Array): ArrayBuffer;
}

export const hashes = loadNatives<Natives>('hashes');

/** Takes as long wherever they differ. */
export function equalInConstantTime(a: Uint8Array, b: Uint8Array): boolean {
  let difference = a.length ^ b.length;
  for (let at = 0; at < a.length; at++) difference |= a[at] ^ b[at];
  return difference === 0;
}
