// Where the built-ins lead to errors.unit.ts, so that a program sees errors as Node has them.
import { defineHidden, errors, explainError } from '../core/core.unit.ts';
import { defineMethods, INSPECT } from './methods.ts';

declare const InternalError: ErrorConstructor;

export function alignErrors(): void {
  // What the engine throws for a full stack or too long a string.
  Object.setPrototypeOf(InternalError.prototype, RangeError.prototype);
  Reflect.deleteProperty(InternalError.prototype, 'name');
  Reflect.deleteProperty(InternalError.prototype, 'constructor');

  defineHidden(Error, 'stackTraceLimit', 10);
  defineHidden(Error, 'captureStackTrace', (target: object, above?: () => void) =>
    errors().captureStackTrace(target, above),
  );
  // An inspector that is handed back the same object goes on to print it in the usual way.
  defineHidden(Error.prototype, INSPECT, function (this: Error) {
    explainError(this);
    return this;
  });
}

function explainOutcomes(outcomes: PromiseSettledResult<unknown>[]): void {
  for (let i = 0; i < outcomes.length; i++)
    explainError((outcomes[i] as PromiseRejectedResult).reason);
}

/** `catch` clauses do the same through the core's CATCH_HOOK. */
export function explainCaughtRejections(): void {
  const { allSettled, any } = Promise;
  defineMethods(Promise.prototype, {
    catch(this: Promise<unknown>, handle: unknown) {
      if (typeof handle !== 'function') return this.then();
      return this.then(undefined, (reason) => {
        explainError(reason);
        return handle(reason);
      });
    },
  });
  defineMethods(Promise, {
    allSettled(this: unknown, items: unknown[]) {
      const settled = allSettled.call(this, items);
      // Beside the program's own handler, and so without a further turn of microtasks.
      settled.then(explainOutcomes, () => {});
      return settled;
    },
    any(this: unknown, items: unknown[]) {
      return any.call(this, items).then(undefined, (reason) => {
        if (!(reason instanceof AggregateError)) throw reason;
        reason.errors.forEach(explainError);
        defineHidden(reason, 'message', 'All promises were rejected');
        throw reason;
      });
    },
  });
}
