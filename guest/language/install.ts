// What the engine lacks of the language and of Node's globals. All but stubs load on first use.
import {
  defineHidden,
  defineLazyGlobals,
  errors,
  explainError,
  language,
} from '../core/core.unit.ts';
import { defineMethods, INSPECT } from './methods.ts';

declare const InternalError: ErrorConstructor;

const { apply } = Reflect;

/** Makes the engine call errors.unit.ts, so that a program sees errors as Node has them. */
function installErrors(): void {
  const readFrames = Object.getOwnPropertyDescriptor(Error.prototype, 'stack')!.get!;
  language.framesOf = (error) => apply(readFrames, error, []) ?? '';
  language.setErrorHooks((error, frames) => errors().formatStack(error, frames), explainError);
  Reflect.deleteProperty(Error.prototype, 'stack');

  // What the engine throws for source that is past a limit of its compiler.
  Object.setPrototypeOf(InternalError.prototype, RangeError.prototype);
  Reflect.deleteProperty(InternalError.prototype, 'name');
  Reflect.deleteProperty(InternalError.prototype, 'constructor');
  Reflect.deleteProperty(globalThis, 'InternalError');
}

/** The inspector cannot read a promise or an iterator by itself. */
function revealToInspector(): void {
  const unit = (): typeof import('../console/opaque.unit.ts') => loadUnit('opaque');
  function reveal(this: object, ...args: [never, never, never]): string {
    return unit().inspectOpaque(this, ...args);
  }
  const iterators = [new Map().keys(), new Set().keys()].map(Object.getPrototypeOf);
  for (const prototype of [Promise.prototype, ...iterators])
    defineHidden(prototype, INSPECT, reveal);
}

/** libm's cube root of a perfect cube can be one digit off, where Node's is exact. */
function correctCubeRoot(): void {
  const { cbrt, round } = Math;
  defineMethods(Math, {
    cbrt(value: number) {
      const root = cbrt(value);
      return round(root) ** 3 === value ? round(root) : root;
    },
  });
}

export function installLanguage(): void {
  installErrors();
  revealToInspector();
  correctCubeRoot();
  defineHidden(globalThis, 'global', globalThis);
  defineLazyGlobals('sources', ['require']);
  defineLazyGlobals('process', ['process']);
}
