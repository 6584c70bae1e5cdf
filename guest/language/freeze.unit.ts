// `--freeze`: the prototypes of the language's built-ins can no longer be changed.
import { language } from '../core/core.unit.ts';

const { getPrototypeOf } = Object;

/** The prototypes that no global leads to. */
function hiddenPrototypes(): object[] {
  const generators = [function* () {}, async function* () {}].map(getPrototypeOf);
  const iterators = [
    [].values(),
    new Map().values(),
    new Set().values(),
    ''[Symbol.iterator](),
    ''.matchAll(/(?:)/g),
    [].values().drop(0),
    Iterator.from({ next: () => ({ done: true, value: undefined }) }),
  ];
  return [
    ...generators,
    ...generators.map(({ prototype }) => prototype),
    ...[...iterators, generators[1].prototype, async () => {}, Uint8Array.prototype].map(
      getPrototypeOf,
    ),
  ];
}

export function freezePrototypes(): void {
  // prettier-ignore
  const classes = [
    Object, Function, Array, Promise, RegExp, Date, Iterator, Map, Set, WeakMap, WeakSet, WeakRef,
    FinalizationRegistry, Error, AggregateError, EvalError, SuppressedError, RangeError,
    ReferenceError, SyntaxError, TypeError, URIError, ArrayBuffer, SharedArrayBuffer, DataView,
    Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array,
    BigInt64Array, BigUint64Array, Float16Array, Float32Array, Float64Array,
    DisposableStack, AsyncDisposableStack,
  ];
  for (const prototype of hiddenPrototypes()) language.freezePrototype(prototype);
  for (const { prototype } of classes) language.freezePrototype(prototype);
  // A primitive cannot be assigned a property, so these need no accessors.
  for (const { prototype } of [String, Number, Boolean, BigInt, Symbol]) Object.freeze(prototype);
}
