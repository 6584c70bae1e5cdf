// Properties that cost nothing until they are first read.
import { descriptor } from './builtins.ts';

/** It does not throw, so a property of an object that has since been frozen can still be read. */
const { defineProperty } = Reflect;

/** Once read or assigned, it is an ordinary property. */
export function defineLazy(
  target: object,
  key: string,
  make: () => unknown,
  enumerable = false,
): void {
  const set = (value: unknown): void => {
    defineProperty(
      target,
      key,
      descriptor({ value, writable: true, configurable: true, enumerable }),
    );
  };
  const get = (): unknown => {
    const value = make();
    set(value);
    return value;
  };
  defineProperty(target, key, descriptor({ get, set, configurable: true, enumerable }));
}

/** Makes each name a global that is the unit's export of that name. */
export function defineLazyGlobals(unit: string, names: string[]): void {
  for (const name of names) {
    defineLazy(globalThis, name, () => loadUnit<Record<string, unknown>>(unit)[name]);
  }
}
