// Where imports come from.
import { Error, newTable } from './builtins.ts';

export interface ModuleSource {
  /** The module's full name, or undefined if the specifier is not this source's. */
  resolve(specifier: string, referrer: string): string | undefined;
  /** The module's source text, or an object whose own properties are its exports. */
  load(name: string): string | object;
  /** What can be imported from here, for an error message. */
  list(): string[];
}

const sources: ModuleSource[] = [];
const sourceOf = newTable<ModuleSource>();

/** Sources are asked in the order in which they were added. */
export function addModuleSource(source: ModuleSource): void {
  sources[sources.length] = source;
}

export function resolveModule(specifier: string, referrer: string): string {
  for (let i = 0; i < sources.length; i++) {
    const name = sources[i].resolve(specifier, referrer);
    if (name === undefined) continue;
    sourceOf[name] = sources[i];
    return name;
  }
  const known = sources.flatMap((source) => source.list());
  throw new Error(`Cannot find module '${specifier}'. These can be imported: ${known.join(', ')}`);
}

export const loadModule = (name: string): string | object => sourceOf[name]!.load(name);
