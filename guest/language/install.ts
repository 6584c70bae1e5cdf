// What the engine lacks of the language and of Node's globals. All but stubs load on first use.
import { defineHidden, defineLazyGlobals, errors, explainError } from '../core/core.unit.ts';

declare const InternalError: ErrorConstructor;

function addRecentBuiltIns(): void {
  defineHidden(Symbol, 'dispose', Symbol('Symbol.dispose'));
  defineHidden(Symbol, 'asyncDispose', Symbol('Symbol.asyncDispose'));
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

function nameTheTimeZone(): void {
  for (const name of ['toString', 'toTimeString'] as const) {
    const bare = Date.prototype[name];
    defineHidden(Date.prototype, name, function (this: Date) {
      const text = bare.call(this);
      return text === 'Invalid Date' ? text : `${text} (Coordinated Universal Time)`;
    });
  }
}

export function installLanguage(): void {
  addRecentBuiltIns();
  alignErrors();
  nameTheTimeZone();
  defineHidden(globalThis, 'global', globalThis);
  defineLazyGlobals('sources', ['require']);
  defineLazyGlobals('process', ['process']);
}
