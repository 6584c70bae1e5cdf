// Puts methods on built-ins, as the standard ones are: named, and not enumerable.
import { defineHidden } from '../core/core.unit.ts';

/** The method by which an object tells the inspector how to print it. */
export const INSPECT = Symbol.for('nodejs.util.inspect.custom');

export function defineMethods(target: object, methods: Record<string, unknown>): void {
  for (const name in methods) defineHidden(target, name, methods[name]);
}
