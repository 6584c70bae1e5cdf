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

/** A cache key for the arguments. Undefined unless every option is a primitive. */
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

type Table = Record<string, unknown>;

/** A copy of plain options, and their number. */
interface Snapshot {
  values: Table;
  count: number;
}

function isUnchanged(options: unknown, snapshot: Snapshot | undefined): boolean {
  if (!snapshot || !options) return !snapshot && options === undefined;
  if (Object.getPrototypeOf(options) !== Object.prototype) return false;
  let count = 0;
  for (const name in options) {
    const value = (options as Table)[name];
    if (value === undefined) continue;
    if (value !== snapshot.values[name]) return false;
    count++;
  }
  return count === snapshot.count;
}

function takeSnapshot(options: Table): Snapshot {
  const count = Object.values(options).filter((value) => value !== undefined).length;
  return { values: { ...options }, count };
}

/** Remembers what `make` gave for recent locales and options; a repeat needs no key. */
export function memoByOptions<Value>(
  make: (locales: unknown, options: unknown) => Value,
): (locales: unknown, options: unknown) => Value {
  const remember = memo<Value>();
  let last: { locales: unknown; snapshot?: Snapshot; value: Value } | undefined;

  function lookUp(locales: unknown, options: unknown): Value {
    const key = keyOf(locales, options);
    if (key === undefined) return make(locales, options);
    const value = remember(key, () => make(locales, options));
    last = { locales, snapshot: options ? takeSnapshot(options as Table) : undefined, value };
    return value;
  }

  return (locales, options) =>
    last && last.locales === locales && isUnchanged(options, last.snapshot)
      ? last.value
      : lookUp(locales, options);
}
