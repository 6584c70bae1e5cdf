/** The host's half of the executor: three functions that stand for every provider and connector. */
import { describeThrown } from '../../core/errors.ts';
import type { FunctionMap } from '../../core/functions.ts';
import { checkNamespaces, sanitizeToolName } from './names.ts';
import { BYTES_KEY } from './program.ts';

export type ProviderFunctions = Record<string, (...args: never[]) => unknown>;

export interface Provider {
  name: string;
  fns: ProviderFunctions;
  prelude?: string;
}

export interface Connector {
  name: string;
  binding: { callTool(method: string, args: unknown): Promise<unknown> };
}

/** The contract has provider calls travel as JSON, but for bytes. */
interface JsonWithBytes {
  text: string | undefined;
  bytes: (ArrayBuffer | ArrayBufferView)[];
}

function toJson(value: unknown): JsonWithBytes {
  const bytes: JsonWithBytes['bytes'] = [];
  const text = JSON.stringify(value, function (this: Record<string, unknown>, key, item: unknown) {
    const raw = this[key];
    const isBytes = raw instanceof ArrayBuffer || ArrayBuffer.isView(raw);
    return isBytes ? { [BYTES_KEY]: bytes.push(raw) - 1 } : item;
  });
  return { text, bytes };
}

function fromJson({ text, bytes }: JsonWithBytes): unknown {
  if (text === undefined) return undefined;
  if (bytes.length === 0) return JSON.parse(text);
  return JSON.parse(text, (_, item: Record<string, unknown> | null) => {
    const index = item?.[BYTES_KEY];
    const found = typeof index === 'number' ? bytes[index] : undefined;
    if (!ArrayBuffer.isView(found)) return found ?? item;
    return new Uint8Array(found.buffer, found.byteOffset, found.byteLength);
  });
}

function bySanitizedName({ name, fns }: Provider): Map<string, ProviderFunctions[string]> {
  const originals = new Map<string, string>();
  for (const original of Object.keys(fns)) {
    const sanitized = sanitizeToolName(original);
    const other = originals.get(sanitized);
    if (other !== undefined) {
      throw new Error(`In "${name}", "${other}" and "${original}" both sanitize to "${sanitized}"`);
    }
    originals.set(sanitized, original);
  }
  return new Map(Array.from(originals, ([sanitized, original]) => [sanitized, fns[original]]));
}

export class Bridge {
  readonly functions: FunctionMap = {
    '__hutch.callTool': ({ name, tool, args }) => this.#guard(this.#callTool(name, tool, args)),
    '__hutch.callConnector': ({ name, method, input }) =>
      this.#guard(this.#callConnector(name, method, input)),
    '__hutch.failOpenCalls': () => {
      for (const fail of this.#open) fail(new Error('The code returned before this call did'));
    },
  };
  readonly #providers: Map<string, Map<string, ProviderFunctions[string]>>;
  readonly #connectors: Map<string, Connector['binding']>;
  readonly #open = new Set<(error: Error) => void>();

  /** Throws if the names break the contract. */
  constructor(providers: Provider[], connectors: Connector[]) {
    checkNamespaces([...providers, ...connectors].map(({ name }) => name));
    this.#providers = new Map(providers.map((each) => [each.name, bySanitizedName(each)]));
    this.#connectors = new Map(connectors.map(({ name, binding }) => [name, binding]));
  }

  /** Lets only an exception's message through, and lets `failOpenCalls` end the wait. */
  #guard(call: Promise<unknown>): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#open.add(reject);
      void call
        .then(resolve, (thrown) => reject(new Error(describeThrown(thrown).message)))
        .finally(() => this.#open.delete(reject));
    });
  }

  async #callTool(name: string, tool: string, args: JsonWithBytes): Promise<unknown> {
    const fn = this.#providers.get(name)?.get(tool);
    if (!fn) throw new Error(`Tool "${tool}" not found`);
    return fromJson(toJson(await fn(...(fromJson(args) as never[]))));
  }

  async #callConnector(name: string, method: string, input: unknown): Promise<unknown> {
    const binding = this.#connectors.get(name);
    if (!binding) throw new Error(`Connector "${name}" not found`);
    const reply = (await binding.callTool(String(method), input)) as Record<string, unknown> | null;
    if (reply?.__codemode_control__ === 'pause') throw new Error('__CODEMODE_PAUSE__');
    if (reply?.__codemode_control__ === 'error') throw new Error(String(reply.message));
    return reply;
  }
}
