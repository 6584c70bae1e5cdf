// What the engine lacks of the language and of Node's globals. All but stubs load on first use.
import { defineHidden, defineLazyGlobals, errors, explainError } from '../core/core.unit.ts';
import { mendBuiltIns } from './mends.ts';

declare const InternalError: ErrorConstructor;

function addRecentBuiltIns(): void {
  defineHidden(Symbol, 'dispose', Symbol('Symbol.dispose'));
  defineHidden(Symbol, 'asyncDispose', Symbol('Symbol.asyncDispose'));
  defineLazyGlobals('disposal', ['AsyncDisposableStack', 'DisposableStack', 'SuppressedError']);
  defineHidden(Array, 'fromAsync', (...args: [never]) =>
    loadUnit<typeof import('./recent.unit.ts')>('recent').fromAsync(...args),
  );
}

function alignErrors(): void {
  // What the engine throws for a full stack or too long a string.
  Object.setPrototypeOf(InternalError.prototype, RangeError.prototype);
  Reflect.deleteProperty(InternalError.prototype, 'name');
  Reflect.deleteProperty(InternalError.prototype, 'constructor');

  defineHidden(Error, 'stackTraceLimit', 10);
  defineHidden(Error, 'captureStackTrace', (target: object, above?: () => void) =>
    errors().captureStackTrace(target, above),
  );
  // An inspector that is handed back the same object goes on to print it in the usual way.
  defineHidden(Error.prototype, Symbol.for('nodejs.util.inspect.custom'), function (this: Error) {
    explainError(this);
    return this;
  });
}

/** `catch` clauses do the same through the core's CATCH_HOOK. */
function explainCaughtRejections(): void {
  defineHidden(Promise.prototype, 'catch', function (this: Promise<unknown>, handle: unknown) {
    if (typeof handle !== 'function') return this.then();
    return this.then(undefined, (reason) => {
      explainError(reason);
      return handle(reason);
    });
  });
}

export function installLanguage(): void {
  addRecentBuiltIns();
  alignErrors();
  explainCaughtRejections();
  mendBuiltIns();
  defineHidden(globalThis, 'global', globalThis);
  defineLazyGlobals('sources', ['require']);
  defineLazyGlobals('process', ['process']);
}
