// Where the engine's built-ins would silently give another answer than Node's.
import { defineHidden } from '../core/core.unit.ts';
import { defineMethods } from './methods.ts';

type Compare = (a: unknown, b: unknown) => number;

interface SortNatives {
  /** False, with nothing done, if the array has holes or `undefined`. */
  sortDense(array: unknown[], length: number, compare: Compare): boolean;
}

const { apply } = Reflect;

function mendSorting(): void {
  const { sortDense } = loadNatives<SortNatives>('sort');
  const { from, isArray } = Array;
  const engineSort = Array.prototype.sort;
  function sort(this: unknown[], compare?: Compare): unknown[] {
    const isSorted =
      typeof compare === 'function' && isArray(this) && sortDense(this, this.length, compare);
    return isSorted ? this : apply(engineSort, this, [compare]);
  }
  defineMethods(Array.prototype, {
    sort,
    toSorted(this: unknown[], compare?: Compare) {
      return apply(sort, from(this), [compare]);
    },
  });
}

function mendNumbers(): void {
  const { cbrt, round } = Math;
  defineMethods(Math, {
    cbrt(value: number) {
      const root = cbrt(value);
      return round(root) ** 3 === value ? round(root) : root;
    },
  });
}

function nameTheTimeZone(): void {
  for (const name of ['toString', 'toTimeString'] as const) {
    const bare = Date.prototype[name];
    defineHidden(Date.prototype, name, function (this: Date) {
      const text = apply(bare, this, []);
      return text === 'Invalid Date' ? text : `${text} (Coordinated Universal Time)`;
    });
  }
}

export function mendBuiltIns(): void {
  mendSorting();
  mendNumbers();
  nameTheTimeZone();
}
