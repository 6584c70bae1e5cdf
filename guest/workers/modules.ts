// A worker's modules: those that it was loaded with, or a parent's files, and `cloudflare:*`.
import {
  addModuleSource,
  host,
  language,
  resolveModule,
  type CompiledModule,
} from '../core/core.unit.ts';
import { WorkerEntrypoint } from './entrypoints.ts';
import { session } from './platform.ts';
import { Entrypoint } from './rpc/dispatch.ts';
import type { Incoming } from './rpc/messages.ts';
import type { ModuleKind, Start } from './rpc/protocol.ts';
import { RpcTarget } from './rpc/stub-state.ts';
import { RpcPromise, RpcProperty, RpcStub, ServiceStub } from './rpc/stubs.ts';
import { worker } from './worker.ts';

export interface Module {
  kind: ModuleKind;
  content: string | ArrayBuffer;
}

type Files = typeof import('./files.unit.ts');
type CommonJs = (...parameters: unknown[]) => void;

const COMMON_JS = 'hutch:commonjs';

const modules = new Map<string, Module>();
const compiled = new Set<string>();
const required = new Map<string, { exports: unknown }>();
let readsFiles = false;

/** Durable Objects are not supported, but libraries extend this class even when they use none. */
class DurableObject extends Entrypoint {}

const BUILT_IN: Record<string, () => object> = {
  'cloudflare:workers': () => ({
    DurableObject,
    RpcPromise,
    RpcProperty,
    RpcStub,
    RpcTarget,
    ServiceStub,
    WorkerEntrypoint,
    env: worker.env,
    exports: worker.stubs,
    waitUntil: (promise: unknown) => session.scopes.require('waitUntil').waitUntil(promise),
  }),
  'cloudflare:sockets': () => ({
    connect() {
      throw new Error('hutch gives workers no TCP sockets.');
    },
  }),
  [COMMON_JS]: () => ({ valueOf }),
};

/** The module name that a specifier leads to. Undefined if that lies above the root. */
function join(referrer: string, specifier: string): string | undefined {
  if (!referrer && !specifier.includes('/') && specifier[0] !== '.') return specifier;
  const parts = specifier[0] === '/' ? [] : referrer.split('/').slice(0, -1);
  for (const part of specifier.split('/')) {
    if (part === '..' && parts.pop() === undefined) return undefined;
    if (part !== '..' && part !== '.' && part !== '') parts.push(part);
  }
  return parts.join('/');
}

function resolve(specifier: string, referrer: string): string | undefined {
  const isAbsolute = specifier.startsWith('node:') || specifier.startsWith('cloudflare:');
  if (Object.hasOwn(BUILT_IN, specifier) || (isAbsolute && modules.has(specifier)))
    return specifier;
  const name = join(referrer, specifier);
  if (readsFiles) return loadUnit<Files>('files').find(specifier, name, modules, session.features);
  return name !== undefined && modules.has(name) ? name : undefined;
}

function requireModule(specifier: string, referrer: string): unknown {
  const name = resolveModule(String(specifier), referrer);
  if (modules.has(name) && modules.get(name)!.kind !== 'js') return valueOf(name);
  type Sources = typeof import('../language/sources.unit.ts');
  const path = modules.has(name) ? `/${name}` : name;
  const all = loadUnit<Sources>('sources').importNow(path, referrer) as object;
  return 'default' in all ? all.default : all;
}

function compileCommonJs(name: string): CommonJs {
  const head = 'function (module, exports, require, __filename, __dirname)';
  return host.evaluate(`(${head} {${modules.get(name)!.content as string}\n})`, name) as CommonJs;
}

/** The default export of a module that is no ES module. */
function valueOf(name: string): unknown {
  const known = required.get(name);
  if (known) return known.exports;
  const { kind, content } = modules.get(name)!;
  const exports: unknown =
    kind === 'json' ? JSON.parse(content as string) : kind === 'cjs' ? {} : content;
  const module = { exports };
  required.set(name, module);
  if (kind !== 'cjs') return exports;
  const require = (specifier: string): unknown => requireModule(specifier, name);
  try {
    compileCommonJs(name)(module, exports, require, `/${name}`, `/${join(name, '.')}`);
  } catch (thrown) {
    required.delete(name);
    throw thrown;
  }
  return module.exports;
}

function compile(name: string): CompiledModule {
  const { kind, content } = modules.get(name)!;
  compiled.add(name);
  // Other kinds are wrapped in an ES module, so they run in import order, and only if imported.
  const source =
    kind === 'js'
      ? (content as string)
      : `import { valueOf } from '${COMMON_JS}'; export default valueOf(${JSON.stringify(name)});`;
  return language.compileModule(source, name);
}

export function installModules(): void {
  addModuleSource({
    resolve,
    load: (name) => (modules.has(name) ? compile(name) : BUILT_IN[name]()),
    list: () => ['cloudflare:workers', ...[...modules.keys()].slice(0, 20)],
  });
}

/** A syntax error fails the start even if nothing imports the module. A missing import does not. */
function checkUnimported(): void {
  for (const [name, { kind }] of modules) {
    try {
      if (kind === 'js' && !compiled.has(name)) compile(name);
      if (kind === 'cjs') compileCommonJs(name);
    } catch (thrown) {
      if (thrown instanceof SyntaxError) throw thrown;
    }
  }
}

export function forgetModules(): void {
  modules.clear();
  compiled.clear();
}

/** Gives the main module, with all that it imports. Runs none of it. */
export function compileModules(from: Incoming, start: Start): CompiledModule {
  readsFiles = !start.modules;
  for (let i = 0; start.modules && i < start.modules.length; i++) {
    const { 0: name, 1: kind, 2: content } = start.modules[i];
    const module = {
      kind,
      content: typeof content === 'string' ? content : from.takeBytes(content),
    };
    modules.set(join('', name) ?? name, module);
  }
  const name = modules.has(start.main) ? start.main : resolve(`/${start.main}`, '');
  if (name === undefined) throw new Error(`There is no main module named "${start.main}".`);
  const main = compile(name);
  if (modules.size > compiled.size) checkUnimported();
  return main;
}
