// What Headers, URLSearchParams and FormData share as lists of name-value pairs.
import { isObject } from './idl.ts';

export type PairsInit = Iterable<Iterable<unknown>> | Record<string, unknown>;

/** The pairs of a sequence of pairs, or of a record. */
export function pairsOf(init: PairsInit, errorFields?: object): [unknown, unknown][] {
  if (!(Symbol.iterator in init)) return Object.entries(init);
  return Array.from(init as Iterable<Iterable<unknown>>, (item) => {
    const pair = isObject(item) && Symbol.iterator in item ? [...item] : [];
    if (pair.length === 2) return pair as [unknown, unknown];
    const error = new TypeError('Each item must be an iterable [name, value] pair');
    throw Object.assign(error, errorFields);
  });
}

/** Puts `value` in the first pair of that name, or in a new one, and drops the others. */
export function setPair<Value>(pairs: [string, Value][], name: string, value: Value): typeof pairs {
  const first = pairs.findIndex(([key]) => key === name);
  const kept = pairs.filter(([key], index) => key !== name || index === first);
  kept[first < 0 ? kept.length : first] = [name, value];
  return kept;
}

type Pair = [string, unknown];

/**
 * Gives a class `entries`, `keys`, `values`, `forEach` and `Symbol.iterator`. They call `listOf` at
 * every step, and so see changes made meanwhile. Returns the iterators' prototype, and a function
 * that gives the items which an iterator has left.
 */
export function definePairIteration<Instance>(
  type: { prototype: Instance },
  name: string,
  listOf: (instance: Instance) => Pair[],
): [prototype: object, remainingOf: (iterator: object) => unknown[]] {
  let remainingOf!: (iterator: object) => unknown[];

  class PairIterator {
    readonly #source: Instance;
    readonly #pick: (pair: Pair) => unknown;
    #index = 0;

    static {
      remainingOf = (given) => {
        const iterator = given as PairIterator;
        return listOf(iterator.#source).slice(iterator.#index).map(iterator.#pick);
      };
    }

    constructor(source: Instance, pick: (pair: Pair) => unknown) {
      this.#source = source;
      this.#pick = pick;
    }

    next(): IteratorResult<unknown> {
      const pair = listOf(this.#source)[this.#index];
      if (!pair) return { value: undefined, done: true };
      this.#index++;
      return { value: this.#pick(pair), done: false };
    }
  }
  const { prototype } = PairIterator;
  Reflect.deleteProperty(prototype, 'constructor');
  Object.setPrototypeOf(prototype, Iterator.prototype);
  Object.defineProperty(prototype, Symbol.toStringTag, { value: `${name} Iterator` });

  const methods = {
    entries(this: Instance) {
      return new PairIterator(this, (pair) => [pair[0], pair[1]]);
    },
    keys(this: Instance) {
      return new PairIterator(this, (pair) => pair[0]);
    },
    values(this: Instance) {
      return new PairIterator(this, (pair) => pair[1]);
    },
    forEach(this: Instance, visit: (...args: unknown[]) => void, self?: unknown) {
      if (typeof visit !== 'function') {
        const error = new TypeError('The callback must be a function');
        throw Object.assign(error, { code: 'ERR_INVALID_ARG_TYPE' });
      }
      for (let index = 0, pair; (pair = listOf(this)[index]); index++)
        visit.call(self, pair[1], pair[0], this);
    },
  };
  Object.defineProperties(type.prototype, {
    ...Object.getOwnPropertyDescriptors(methods),
    [Symbol.iterator]: { value: methods.entries, writable: true, configurable: true },
  });
  return [prototype, remainingOf];
}
