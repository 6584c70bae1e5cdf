// Built-ins as they were at boot, whatever the program does to them later.

export const { BigInt, Error, Map, Promise, Proxy, String, TypeError } = globalThis;
export const { create, defineProperty, hasOwn, keys, setPrototypeOf } = Object;
export const { apply } = Reflect;
export const { isArray } = Array;
export const { parse: parseJson } = JSON;

/** A table without a prototype, whose methods nobody can replace because it has none. */
export const newTable = <Value>(): Record<string | number, Value | undefined> => create(null);

/** Keeps additions to Object.prototype, such as `get`, from being read as part of a descriptor. */
export const descriptor = (fields: PropertyDescriptor): PropertyDescriptor =>
  setPrototypeOf(fields, null);

/** The definer reuses one descriptor, since making a descriptor costs more than defining the property. */
function makeDefiner(
  fields: PropertyDescriptor,
): (target: object, key: PropertyKey, value: unknown) => void {
  const shared = descriptor({ value: undefined, writable: true, configurable: true, ...fields });
  return (target, key, value) => {
    shared.value = value;
    defineProperty(target, key, shared);
    shared.value = undefined;
  };
}

/** Defines a property as the standard ones are: writable, configurable and not enumerable. */
export const defineHidden = makeDefiner({});

/** Defines a property as an assignment would, but bypasses setters and frozen prototypes. */
export const defineVisible = makeDefiner({ enumerable: true });

/** A method as a function of its receiver. */
export const unbind = <Self, Args extends unknown[], Result>(
  method: (this: Self, ...args: Args) => Result,
): ((self: Self, ...args: Args) => Result) => Function.prototype.call.bind(method);
