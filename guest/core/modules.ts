// Where imports come from.
import { defineVisible, Error, newTable } from './builtins.ts';
import { lazyUnit } from './units.ts';

export interface ModuleSource {
  /** The module's full name, or undefined if the specifier is not this source's. */
  resolve(specifier: string, referrer: string, isRequire: boolean): string | undefined;
  /**
   * The module's source text, or an object whose own properties are its exports. The name's
   * ending decides whether text is TypeScript. `require` gives an object's `default`, if it has one.
   */
  load(name: string): string | object;
  /** What can be imported from here, for an error message. */
  list(): string[];
}

const sources: ModuleSource[] = [];
const sourceOf = newTable<ModuleSource>();
const contents = newTable<string | object>();

/** Sources are asked in the order in which they were added, unless one is put first. */
export function addModuleSource(source: ModuleSource, place?: 'first'): void {
  if (place === 'first') sources.unshift(source);
  else sources[sources.length] = source;
}

export function resolveModule(specifier: string, referrer: string, isRequire = false): string {
  for (let i = 0; i < sources.length; i++) {
    const name = sources[i].resolve(specifier, referrer, isRequire);
    if (name === undefined) continue;
    // A source may give a name that it had another source resolve.
    sourceOf[name] ??= sources[i];
    return name;
  }
  const known = sources.flatMap((source) => source.list()).join(', ');
  const error = new Error(`Cannot find module '${specifier}'. These can be imported: ${known}`);
  defineVisible(error, 'code', 'ERR_MODULE_NOT_FOUND');
  throw error;
}

/** What the source of a resolved name gave for it. */
export const moduleContent = (name: string): string | object =>
  (contents[name] ??= sourceOf[name]!.load(name));

/** A compiled module, or an object whose own properties are the module's exports. */
export function loadModule(name: string): object {
  const content = moduleContent(name);
  if (typeof content !== 'string') return content;
  return lazyUnit('sources').compileSource(content, name);
}
