// The `hutch` global. `search` and `describe` block, so they work with or without `await`.
import { Error } from './builtins.ts';
import { builtInFunction, capability } from './namespaces.ts';
import { lazyUnit } from './units.ts';

function ask(name: string, input: object): unknown {
  const provider = capability('hutch');
  if (!provider) throw new Error(`hutch.${name} is not available in this run`);
  return provider.callSync(name, input).value;
}

/** One item of the `contents` of `resources/read`. */
interface ResourcePart {
  text?: string;
  blob?: string;
}

async function askServer(namespace: string, name: string, input?: object): Promise<unknown> {
  const fn = builtInFunction(`${namespace}`, `hutch.${name}`);
  if (!fn) throw new Error(`${namespace} has no resources, or hutch.${name} is denied for it`);
  return fn(input);
}

async function read(namespace: string, link: string | { uri?: string }): Promise<unknown> {
  const uri = typeof link === 'string' ? link : link?.uri;
  if (typeof uri !== 'string') throw new TypeError('hutch.read takes a namespace and a URI');
  const parts = (await askServer(namespace, 'read', { uri })) as ResourcePart[];
  const bytes = Uint8Array as unknown as { fromBase64(text: string): Uint8Array };
  const values = parts.map(({ text, blob }) => text ?? bytes.fromBase64(blob ?? ''));
  return values.length === 1 ? values[0] : values;
}

export const hutch = {
  resources: (namespace: string): Promise<unknown> => askServer(namespace, 'resources'),
  read,
  search: (query: string, limit?: number): unknown => ask('search', { query, limit }),
  describe: (name: string): unknown => ask('describe', { query: name }),
  result: async (runId: string): Promise<unknown> => ask('result', { runId }),
  defineModules: (modules: Record<string, string>): void =>
    lazyUnit('inline-modules').defineModules(modules),
};
