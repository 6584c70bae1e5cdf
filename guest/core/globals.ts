// Properties that cost nothing until they are first read.
import { host } from './host.ts';

export const { defineLazy } = host;

/** Makes each name a global that is the unit's export of that name. */
export function defineLazyGlobals(unit: string, names: string[]): void {
  const make = (name: string): unknown => loadUnit<Record<string, unknown>>(unit)[name];
  for (const name of names) defineLazy(globalThis, name, make);
}
