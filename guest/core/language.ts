// The types of src/worker/natives/language.c.
import type { Outline } from '../language/parts.ts';

/** The engine's own record, which is no JavaScript value: only pass it on. */
export type CompiledModule = { readonly compiled: unique symbol };

interface Language {
  /** Undefined if it takes a full parser, as it does when brackets do not match. */
  outline(source: string): Outline | undefined;
  /** Also loads all that it imports. Runs none of it. Its `import.meta` inherits from `meta`. */
  compileModule(source: string, name: string, meta?: object): CompiledModule;
  runModule(module: CompiledModule): Promise<void>;
  exportsOf(module: CompiledModule): Record<string, unknown>;
  /** Throws the reason of a promise that is rejected. */
  isFulfilled(promise: Promise<unknown>): boolean;
  /** Of a promise that is fulfilled. */
  settledValue(promise: Promise<unknown>): unknown;
  /** Freezes it, but lets objects that inherit from it be assigned properties of the same names. */
  freezePrototype(prototype: object): void;
  /**
   * `formatStack` gives an error's `stack` when that is first read. `explain` sees each error that
   * the engine raises, before the program can.
   */
  setErrorHooks(
    formatStack: (error: object, frames: string) => string,
    explain: (error: Error) => void,
  ): void;
  /** The frames that the engine recorded for an error, one a line. */
  framesOf(error: Error): string;
  /** A deep copy, or undefined if there is more in it than primitives, plain objects and arrays. */
  clonePlainData(value: unknown): unknown;
  /** A second iterator at the same place as one of a Map or a Set. */
  copyIterator(iterator: object): Iterable<unknown>;
  /** As src/base/nearest.h counts it. */
  distance(a: string, b: string): number;
}

export const language = loadNatives<Language>('language');

/** The `import.meta` of a module. One that is no file stands in the workspace's root. */
export function metaOf(name: string): Record<'url' | 'filename' | 'dirname', string> {
  const filename = name[0] === '/' ? name : `/workspace/${name}`;
  const dirname = filename.slice(0, filename.lastIndexOf('/'));
  return { url: `file://${encodeURI(filename)}`, filename, dirname };
}
