// What the engine knows of an object's kind, from src/worker/natives/brands.c. Unlike `instanceof`
// and `Symbol.toStringTag`, these run no code of the program's and cannot be misled by it.

interface Natives {
  /** The engine's name for the class, such as `Map` or `Object`. Undefined for a primitive. */
  brandOf(value: unknown): string | undefined;
  /** Undefined unless the value is a Proxy. A revoked Proxy has `null` for both. */
  proxyParts(value: unknown): [target: object | null, handler: object | null] | undefined;
}

export const { brandOf, proxyParts } = loadNatives<Natives>('brands');
