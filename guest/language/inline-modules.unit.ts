// Modules whose source a program brings with it, for `hutch.defineModules`.
import { addModuleSource } from '../core/core.unit.ts';

/** A path without `.`, `..` or a leading slash. */
function normalize(path: string): string {
  const parts: string[] = [];
  for (const part of path.split('/')) {
    if (part === '..') parts.pop();
    else if (part && part !== '.') parts.push(part);
  }
  return parts.join('/');
}

export function defineModules(modules: Record<string, string>): void {
  const sources = new Map<string, string>();
  for (const [name, source] of Object.entries(modules)) {
    if (typeof source !== 'string') throw new TypeError(`the module ${name} must be a string`);
    sources.set(normalize(name), source);
  }
  function resolve(specifier: string, referrer: string): string | undefined {
    const isRelative = specifier.startsWith('.') && sources.has(referrer);
    const name = normalize(isRelative ? `${referrer}/../${specifier}` : specifier);
    return sources.has(name) ? name : undefined;
  }
  addModuleSource(
    { resolve, load: (name) => sources.get(name)!, list: () => [...sources.keys()] },
    'first',
  );
}
