// The `hutch` global. Its calls block, so they work with or without `await`.
import { Error } from './builtins.ts';
import { capability } from './namespaces.ts';
import { lazyUnit } from './units.ts';

function ask(name: string, query: unknown, limit?: unknown): unknown {
  const provider = capability('hutch');
  if (!provider) throw new Error(`hutch.${name} is not available in this run`);
  return provider.callSync(name, { query, limit }).value;
}

export const hutch = {
  search: (query: string, limit?: number): unknown => ask('search', query, limit),
  describe: (name: string): unknown => ask('describe', name),
  defineModules: (modules: Record<string, string>): void =>
    lazyUnit('inline-modules').defineModules(modules),
};
