// `--freeze` makes the methods of built-in prototypes accessors, or read-only. The inspector finds
// methods and constructors by their descriptors, and patches its copies of some. It captures its
// built-ins as it loads, so meanwhile getOwnPropertyDescriptor reports frozen methods as ordinary.

const KEY = 'getOwnPropertyDescriptor';
/** Properties of functions that have one getter and setter too, and throw when they are read. */
const FORBIDDEN: PropertyKey[] = ['arguments', 'callee', 'caller'];
const originals = [Object, Reflect].map((holder) => ({ holder, describe: holder[KEY] }));

for (const { holder, describe } of originals) {
  Reflect.set(holder, KEY, (target: object, key: PropertyKey): PropertyDescriptor | undefined => {
    const found = describe(target, key);
    if (!found || found.configurable || found.get !== found.set || FORBIDDEN.includes(key))
      return found;
    const value = Reflect.get(target, key);
    return { value, enumerable: found.enumerable, writable: true, configurable: true };
  });
}

export function restoreDescriptors(): void {
  for (const { holder, describe } of originals) Reflect.set(holder, KEY, describe);
}
