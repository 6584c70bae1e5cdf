// What the engine lacks of the language and of Node's globals. All but stubs load on first use.
import { defineHidden, defineLazyGlobals } from '../core/core.unit.ts';
import { alignErrors, explainCaughtRejections } from './error-hooks.ts';
import { INSPECT } from './methods.ts';
import { mendBuiltIns } from './mends.ts';

function addRecentBuiltIns(): void {
  defineHidden(Symbol, 'dispose', Symbol('Symbol.dispose'));
  defineHidden(Symbol, 'asyncDispose', Symbol('Symbol.asyncDispose'));
  defineLazyGlobals('disposal', ['AsyncDisposableStack', 'DisposableStack', 'SuppressedError']);
  defineHidden(Array, 'fromAsync', (...args: [never]) =>
    loadUnit<typeof import('./recent.unit.ts')>('recent').fromAsync(...args),
  );
}

/** The inspector cannot see into these by itself. */
function revealToInspector(): void {
  const unit = (): typeof import('../console/opaque.unit.ts') => loadUnit('opaque');
  function reveal(this: object, ...args: [never, never, never]): string {
    return unit().inspectOpaque(this, ...args);
  }
  const iterators = [new Map().keys(), new Set().keys()].map(Object.getPrototypeOf);
  for (const prototype of [Promise.prototype, ...iterators])
    defineHidden(prototype, INSPECT, reveal);
}

export function installLanguage(): void {
  addRecentBuiltIns();
  alignErrors();
  explainCaughtRejections();
  revealToInspector();
  mendBuiltIns();
  defineHidden(globalThis, 'global', globalThis);
  defineLazyGlobals('sources', ['require']);
  defineLazyGlobals('process', ['process']);
}
