// `sdk`, and the providers that are reached by name. A namespace's functions are fetched on first
// touch, so a run waits only for the servers that it uses.
import { frame_flag, frame_kind, function_flag } from '../../src/wire/numbers.ts';
import {
  create,
  defineHidden,
  defineVisible,
  Error,
  hasOwn,
  keys,
  newTable,
  Proxy,
  setPrototypeOf,
  unbind,
} from './builtins.ts';
import { call, callSync, fillError, type CallResult, type Tool } from './calls.ts';
import { errors } from './errors.ts';
import { defineLazy } from './globals.ts';
import { host, type Bytes } from './host.ts';

/**
 * `name` is left out where it equals `ident`. Only the browser back end sends `schema`, since its
 * worker cannot block to fetch one.
 */
export type ListedTool = [
  index: number,
  flags: number,
  ident: string,
  name?: string | null,
  schema?: string,
];

/** As src/run/calls/functions.c writes it. A few small namespaces bring their tools along. */
export interface NamespaceInfo {
  ident: string;
  name?: string;
  module?: true;
  replacesGlobal?: true;
  tools?: ListedTool[];
}

/** A provider that is exposed as a module, such as the workspace. */
export interface Capability {
  readonly functions: Record<string, Tool | undefined>;
  call(name: string, input?: unknown, bytes?: Bytes): Promise<CallResult>;
  callSync(name: string, input?: unknown, bytes?: Bytes): CallResult;
  /** The function as a program would call it. */
  bind(name: string): (...args: unknown[]) => Promise<unknown>;
}

type Branch = Record<string, unknown>;
type Bound = (...args: unknown[]) => Promise<unknown>;

const { get: getProperty } = Reflect;
const indexOf = unbind(String.prototype.indexOf);
const slice = unbind(String.prototype.slice);
let moduleProviders = newTable<() => Capability>();
/** The present run's. A session's worker may still hold functions from the namespaces of earlier runs. */
let infos: NamespaceInfo[] = [];
let ownGlobals: string[] = [];

/** A key that the language itself looks up, or that every object has, is no misspelt function. */
const isBuiltInKey = (key: string | symbol): boolean =>
  typeof key === 'symbol' || key === 'then' || key === 'toJSON' || key in {};

/** The prototype of `sdk` and of each namespace, which therefore sees every name that they lack. */
const unknownNameTrap: object = new Proxy(
  {},
  setPrototypeOf(
    {
      get: (target: object, key: string, holder: object): unknown =>
        isBuiltInKey(key)
          ? getProperty(target, key, holder)
          : errors().readUnknown(holder, key, holder === sdk),
    },
    null,
  ),
);
const sdk: Branch = create(unknownNameTrap);

function listTools(info: NamespaceInfo, position: number): ListedTool[] {
  if (info.tools) return info.tools;
  host.send(frame_kind.FRAME_LIST, frame_flag.FRAME_IS_BLOCKING, 0, position);
  const reply = host.awaitReply();
  if (reply.flags & frame_flag.FRAME_IS_ERROR) throw fillError(new Error(), reply);
  return (info.tools = reply.value as ListedTool[]);
}

const toTool = (namespace: string, listed: ListedTool): Tool => ({
  index: listed[0],
  flags: listed[1],
  namespace,
  ident: listed[2],
  schemaText: listed[4],
  schema: undefined,
});

/** The present run's function of that name, so that one from an earlier run has no other rights. */
function findAgain(info: NamespaceInfo, ident: string): Tool {
  const position = infos.findIndex((now) => now.ident === info.ident && now.module === info.module);
  const listed =
    infos[position] && listTools(infos[position], position).find((row) => row[2] === ident);
  if (listed) return toTool(info.ident, listed);
  const error = new Error(`${info.ident}.${ident} is not available in this run`);
  defineHidden(error, 'name', 'UnknownFunction');
  throw error;
}

/** A namespace may have thousands of functions, so each gets its Tool only when it is called. */
function bind(info: NamespaceInfo, listed: ListedTool, name: string): Bound {
  let run = infos;
  let tool: Tool | undefined;
  const bound = {
    [name]: (...args: unknown[]) => {
      if (run !== infos) {
        try {
          tool = findAgain(info, listed[2]);
          run = infos;
        } catch (reason) {
          return Promise.reject(reason);
        }
      }
      tool ??= toTool(info.ident, listed);
      return call(tool, tool.flags & function_flag.FUNCTION_POSITIONAL ? args : args[0]);
    },
  }[name];
  return name === 'then' ? unlessAwaited(bound) : bound;
}

/** `await` treats any object with a `then` as a promise. Awaiting a namespace must not call its tool `then`. */
function unlessAwaited(bound: Bound): Bound {
  return function then(this: Branch, ...args: unknown[]) {
    const { 0: resolve, 1: reject } = args;
    if (typeof resolve !== 'function' || typeof reject !== 'function') return bound(...args);
    this.then = undefined;
    const nothing = resolve(this);
    this.then = then;
    return nothing;
  };
}

/** Puts a function at a dotted path. If the path already has children, they become the function's properties. */
function defineAtPath(parent: Branch, path: string, makeLeaf: (name: string) => Bound): unknown {
  const dot = indexOf(path, '.');
  const key = dot < 0 ? path : slice(path, 0, dot);
  const present = hasOwn(parent, key) ? (parent[key] as Branch) : undefined;
  if (dot >= 0) {
    // A function's own `name` and `length` are replaced, since they cannot hold children.
    const branch =
      typeof present === 'object' || typeof present === 'function'
        ? present
        : create(unknownNameTrap);
    defineVisible(parent, key, branch);
    return defineAtPath(branch, slice(path, dot + 1), makeLeaf);
  }
  const leaf = makeLeaf(key);
  const children = typeof present === 'object' ? keys(present) : [];
  for (let i = 0; i < children.length; i++) defineVisible(leaf, children[i], present![children[i]]);
  defineVisible(parent, key, leaf);
  return leaf;
}

/** Undefined if a name has dots. Plain assignments to a table cost far less than definitions. */
function buildFlat(info: NamespaceInfo, tools: ListedTool[]): object | undefined {
  const table = newTable<unknown>();
  for (let i = 0; i < tools.length; i++) {
    const { 1: flags, 2: ident, 3: name } = tools[i];
    if (flags & function_flag.FUNCTION_BUILT_IN) continue;
    if (!ident || indexOf(ident, '.') >= 0) return undefined;
    table[ident] = bind(info, tools[i], ident);
    if (name) defineHidden(table, name, table[ident]);
  }
  return setPrototypeOf(table, unknownNameTrap);
}

function buildNamespace(info: NamespaceInfo, tools: ListedTool[]): unknown {
  const flat = buildFlat(info, tools);
  if (flat) return flat;
  const holder: Branch = { root: create(unknownNameTrap) };
  for (let i = 0; i < tools.length; i++) {
    const { 2: ident, 3: name } = tools[i];
    const leaf = defineAtPath(holder, ident ? `root.${ident}` : 'root', (key) =>
      bind(info, tools[i], key),
    );
    if (name && !hasOwn(holder.root as Branch, name))
      defineHidden(holder.root as Branch, name, leaf);
  }
  return holder.root;
}

/** Stands in for a server that is down. Calling any function, or listing them, throws the reason. */
function unavailable(reason: Error): object {
  const fail = (): never => {
    const error = new Error(reason.message);
    defineHidden(error, 'name', reason.name);
    throw error;
  };
  const reject = async (): Promise<never> => fail();
  return new Proxy(
    {},
    {
      get: (target, key) => (isBuiltInKey(key) ? getProperty(target, key) : reject),
      ownKeys: fail,
    },
  );
}

function openNamespace(info: NamespaceInfo, position: number): unknown {
  try {
    return buildNamespace(info, listTools(info, position));
  } catch (reason) {
    return unavailable(reason as Error);
  }
}

function openCapability(info: NamespaceInfo, position: number): Capability {
  const functions = newTable<Tool>();
  const tools = listTools(info, position);
  for (let i = 0; i < tools.length; i++) {
    functions[tools[i][3] ?? tools[i][2]] = toTool(info.ident, tools[i]);
  }
  const run = infos;
  const find = (name: string): Tool => {
    if (run !== infos) return findAgain(info, functions[name]?.ident ?? name);
    if (functions[name]) return functions[name];
    throw new Error(`${info.ident} has no function ${name}, or it is denied`);
  };
  return {
    functions,
    call: async (name, input, bytes) => call(find(name), input, bytes, true) as Promise<CallResult>,
    callSync: (name, input, bytes) => callSync(find(name), input, bytes),
    bind(name) {
      const { index, flags, ident } = find(name);
      return bind(info, [index, flags, ident], name);
    },
  };
}

function installNamespace(info: NamespaceInfo, position: number): void {
  let opened: unknown;
  if (info.module) {
    moduleProviders[info.ident] = () => (opened ??= openCapability(info, position)) as Capability;
    return;
  }
  const get = (): unknown => (opened ??= openNamespace(info, position));
  defineLazy(sdk, info.ident, get, true);
  if (info.name && !hasOwn(sdk, info.name)) defineLazy(sdk, info.name, get);
  if (!info.replacesGlobal && info.ident in globalThis) return;
  defineLazy(globalThis, info.ident, get);
  ownGlobals[ownGlobals.length] = info.ident;
}

function removeNamespaces(): void {
  for (const name of ownGlobals) Reflect.deleteProperty(globalThis, name);
  for (const name of Reflect.ownKeys(sdk)) Reflect.deleteProperty(sdk, name);
  moduleProviders = newTable();
  ownGlobals = [];
}

/** Call it after every other global is defined: a namespace replaces one only if it says so. */
export function installNamespaces(namespaces: NamespaceInfo[]): void {
  if (infos.length) removeNamespaces();
  infos = namespaces;
  defineHidden(globalThis, 'sdk', sdk);
  for (let i = 0; i < namespaces.length; i++) installNamespace(namespaces[i], i);
}

export const namespaceNames = (): string[] =>
  infos.filter((info) => !info.module).map((info) => info.ident);

/** Paths from `sdk`, for a suggestion. A list that is not known yet is fetched only for a lone namespace. */
export function knownFunctions(): string[] {
  const names = namespaceNames();
  if (names.length === 1) void sdk[names[0]];
  return infos.flatMap(({ ident, module, tools = [] }) =>
    tools
      .filter((tool) => !module && !(tool[1] & function_flag.FUNCTION_BUILT_IN))
      .map((tool) => `sdk.${ident}${tool[2] && '.'}${tool[2]}`),
  );
}

/** A function of a server that only the global `hutch` reaches. Undefined if it lacks that one. */
export function builtInFunction(namespace: string, name: string): Bound | undefined {
  const info = infos.find((each) => !each.module && [each.ident, each.name].includes(namespace));
  if (!info) throw new Error(`${name} takes a namespace's name: ${namespaceNames().join(', ')}`);
  const listed = listTools(info, infos.indexOf(info)).find((tool) => tool[3] === name);
  return listed && bind(info, listed, name);
}

/** Undefined if this run was not given it. */
export const capability = (name: string): Capability | undefined => moduleProviders[name]?.();
export const capabilityNames = (): string[] => keys(moduleProviders);
