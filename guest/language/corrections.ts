// Where the engine's built-ins would silently give another answer than Node's.
import { defineMethods } from './methods.ts';

type Compare = (a: unknown, b: unknown) => number;

interface SortNatives {
  /** False, with nothing done, if the array has holes or `undefined`. */
  sortDense(array: unknown[], length: number, compare: Compare): boolean;
}

const { apply } = Reflect;

function correctSorting(): void {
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

function correctCubeRoot(): void {
  const { cbrt, round } = Math;
  defineMethods(Math, {
    cbrt(value: number) {
      const root = cbrt(value);
      return round(root) ** 3 === value ? round(root) : root;
    },
  });
}

export function correctBuiltIns(): void {
  correctSorting();
  correctCubeRoot();
}
