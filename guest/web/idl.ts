// What the web's classes have in common.

export type Inspect = (value: unknown, options?: object) => string;

type Inspector<Instance> = (
  this: Instance,
  depth: number | null,
  options: object,
  inspect: Inspect,
) => string;

/** Makes methods and accessors enumerable, as in Web IDL, so that `for...in` finds them. */
export function exposeMembers(prototype: object): void {
  for (const key of Object.getOwnPropertyNames(prototype)) {
    if (key !== 'constructor') Object.defineProperty(prototype, key, { enumerable: true });
  }
}

/** Sets how the console prints the objects that have this prototype. */
export function defineInspector<Instance>(prototype: Instance, value: Inspector<Instance>): void {
  const key = Symbol.for('nodejs.util.inspect.custom');
  Object.defineProperty(prototype, key, { value, writable: true, configurable: true });
}

/**
 * Names a class, which the bundler may have renamed, and tags its instances. `show` gives the
 * fields that the console prints for an instance.
 */
export function defineInterface<Instance extends object>(
  type: { prototype: Instance },
  name: string,
  show?: (instance: Instance) => object,
): void {
  Object.defineProperty(type, 'name', { value: name });
  Object.defineProperty(type.prototype, Symbol.toStringTag, { value: name, configurable: true });
  exposeMembers(type.prototype);
  if (!show) return;
  defineInspector(type.prototype, function (depth, options, inspect) {
    if (depth !== null && depth < 0) return `[${name}]`;
    const fields = inspect(show(this), { ...options, depth });
    return `${name} ${fields.slice(fields.indexOf('{'))}`;
  });
}

/** Throws unless a method was given at least `needed` arguments. `undefined` counts as one. */
export function requireArguments(given: ArrayLike<unknown>, needed: number): void {
  if (given.length >= needed) return;
  const message = `${needed} argument${needed > 1 ? 's' : ''} required, but ${given.length} found.`;
  throw Object.assign(new TypeError(message), { code: 'ERR_MISSING_ARGS' });
}

/** For `defineInterface`: shows these properties. */
export const showing =
  <Instance>(...keys: (keyof Instance)[]) =>
  (instance: Instance): object =>
    Object.fromEntries(keys.map((key) => [key, instance[key]]));

/** The class of a value, found without loading the unit that has the class. */
export const tagOf = (value: unknown): string | undefined =>
  (value as { [Symbol.toStringTag]?: string } | undefined)?.[Symbol.toStringTag];

export const isObject = (value: unknown): value is object =>
  (typeof value === 'object' && value !== null) || typeof value === 'function';

export const toWellFormed = (value: unknown): string => `${value}`.toWellFormed();

export function domException(message: string, name: string): Error {
  const unit = loadUnit<typeof import('./dom-exception.unit.ts')>('dom-exception');
  return new unit.DOMException(message, name);
}
