// ICU's objects are slow to make, and programs make the same one over and over in a loop.

const MOST_KEPT = 64;

/** Remembers recent results by key. */
export function memo<Value>(): (key: string, make: () => Value) => Value {
  const kept = new Map<string, Value>();
  return (key, make) => {
    let value = kept.get(key);
    if (value === undefined) {
      if (kept.size === MOST_KEPT) kept.clear();
      kept.set(key, (value = make()));
    }
    return value;
  };
}

/** Undefined unless the arguments are plain enough for their text to say all about them. */
function keyOf(locales: unknown, options: unknown): string | undefined {
  if (locales !== undefined && typeof locales !== 'string') return undefined;
  let key = locales === undefined ? '' : `${locales}\0`;
  if (options === undefined) return key;
  if (options === null || Object.getPrototypeOf(options) !== Object.prototype) return undefined;
  for (const name in options) {
    const value = (options as Record<string, unknown>)[name];
    const type = typeof value;
    if (type === 'object' || type === 'function' || type === 'symbol') return undefined;
    key += `\0${name}\0${type}${value}`;
  }
  return key;
}

/** Remembers what `make` gave for recent locales and options. */
export function memoByOptions<Value>(
  make: (locales: unknown, options: unknown) => Value,
): (locales: unknown, options: unknown) => Value {
  const remember = memo<Value>();
  return (locales, options) => {
    const key = keyOf(locales, options);
    return key === undefined ? make(locales, options) : remember(key, () => make(locales, options));
  };
}
