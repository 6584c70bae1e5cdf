// What the web's classes have in common.

export type Inspect = (value: unknown, options?: object) => string;

/**
 * Names a class, which the bundler may have renamed, and tags its instances. `show` gives the
 * fields that the console prints for one.
 */
export function defineInterface<Instance extends object>(
  type: { prototype: Instance },
  name: string,
  show?: (instance: Instance) => object,
): void {
  Object.defineProperty(type, 'name', { value: name });
  Object.defineProperty(type.prototype, Symbol.toStringTag, { value: name, configurable: true });
  if (!show) return;
  Object.defineProperty(type.prototype, Symbol.for('nodejs.util.inspect.custom'), {
    value(this: Instance, depth: number, options: object, inspect: Inspect): string {
      if (depth < 0) return `[${name}]`;
      const fields = inspect(show(this), { ...options, depth });
      return `${name} ${fields.slice(fields.indexOf('{'))}`;
    },
    writable: true,
    configurable: true,
  });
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

export type PairsInit = Iterable<Iterable<unknown>> | Record<string, unknown>;

/** The pairs of a sequence of pairs, or of a record. */
export function pairsOf(init: PairsInit): [unknown, unknown][] {
  if (!(Symbol.iterator in init)) return Object.entries(init);
  return Array.from(init as Iterable<Iterable<unknown>>, (item) => {
    const pair = isObject(item) ? [...item] : [];
    if (pair.length !== 2) throw new TypeError('Each item must be a [name, value] pair');
    return pair as [unknown, unknown];
  });
}

/** Gives a class that has `entries` the other ways to iterate. */
export function definePairIteration(type: { prototype: { entries(): unknown } }): void {
  type Pairs = { entries(): Iterable<[string, unknown]> };
  const methods = {
    [Symbol.iterator]: type.prototype.entries,
    *keys(this: Pairs) {
      for (const [name] of this.entries()) yield name;
    },
    *values(this: Pairs) {
      for (const [, value] of this.entries()) yield value;
    },
    forEach(this: Pairs, visit: (...args: unknown[]) => void, self?: unknown) {
      for (const [name, value] of this.entries()) visit.call(self, value, name, this);
    },
  };
  Object.defineProperties(type.prototype, Object.getOwnPropertyDescriptors(methods));
}

/** Puts `value` in the first pair of that name, or in a new one, and drops the others. */
export function setPair<Value>(pairs: [string, Value][], name: string, value: Value): typeof pairs {
  const first = pairs.findIndex(([key]) => key === name);
  const kept = pairs.filter(([key], index) => key !== name || index === first);
  kept[first < 0 ? kept.length : first] = [name, value];
  return kept;
}
