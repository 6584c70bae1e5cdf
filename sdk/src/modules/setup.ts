/** Sorts `modules` and `fetch` into what the program's config takes and what this side answers. */
import fs from 'node:fs';
import path from 'node:path';
import type { DefinedModule } from '../core/engine.ts';
import { HutchError, checkKeys } from '../core/errors.ts';
import { Sandbox } from '../core/sandbox.ts';
import { ChildEngine } from '../node/engine.ts';
import { OPTION_KEYS, toLaunch, type SandboxOptions } from '../node/options.ts';
import { defineFetch } from './fetch.ts';
import {
  checkExports,
  checkModuleName,
  defineModule,
  type WorkspaceAccess,
} from './host-modules.ts';
import { makeServices, type Sandboxes } from './services.ts';
import type { ModuleFactory, Modules } from './types.ts';

const BUILT_IN = ['ws:git', 'ws:container', 'ws:artifacts'];

function isForConfig(name: string, value: unknown): boolean {
  if (typeof value === 'string') return true;
  const hasFunctions = [value, ...Object.values(value ?? {})].some(
    (item) => typeof item === 'function',
  );
  return !hasFunctions && (BUILT_IN.includes(name) || !name.startsWith('ws:'));
}

function workspaceAccessOf({ workspace }: SandboxOptions): WorkspaceAccess {
  if (typeof workspace?.root !== 'string') return { root: undefined, access: 'read' };
  const given = path.resolve(workspace.root.replace(/^~(?=\/|$)/, process.env.HOME ?? '~'));
  // If there is no such folder, the program says so.
  const root = fs.existsSync(given) ? fs.realpathSync(given) : given;
  return {
    root,
    access: (workspace.access ?? 'read-write') === 'read-write' ? 'read-write' : 'read',
  };
}

/** The second sandbox of services.ts. It has the built-in modules, as the application set them. */
function trustedOptions(options: SandboxOptions, configured: Modules): SandboxOptions {
  const { program, store, workspace, network = { allow: ['*'] }, caps } = options;
  const modules =
    workspace && Object.fromEntries(BUILT_IN.map((name) => [name, configured[name] ?? {}]));
  const { timeoutMs, maxInputBytes, maxOutputBytes } = caps ?? {};
  return {
    program,
    store,
    workspace,
    network,
    modules,
    caps: { timeoutMs, maxInputBytes, maxOutputBytes },
    pool: { size: 0 },
  };
}

class SandboxPair implements Sandboxes {
  readonly #startTrusted: () => Promise<ChildEngine>;
  #main: Sandbox | undefined;
  #trusted: Promise<Sandbox> | undefined;
  #isDisposed = false;

  constructor(trusted: SandboxOptions) {
    const launch = toLaunch(trusted);
    this.#startTrusted = () => ChildEngine.start(launch);
  }

  async startMain(options: SandboxOptions, modules: DefinedModule[]): Promise<Sandbox> {
    const engine = await ChildEngine.start(toLaunch(options, modules), () => this.dispose());
    return (this.#main = new Sandbox(engine));
  }

  async main(): Promise<Sandbox> {
    if (this.#main) return this.#main;
    throw new HutchError('SandboxUnavailable', 'a factory cannot run JavaScript before it returns');
  }

  async trusted(): Promise<Sandbox> {
    if (this.#isDisposed) throw new HutchError('SandboxUnavailable', 'the sandbox is disposed');
    return (this.#trusted ??= this.#startTrusted().then((engine) => new Sandbox(engine)));
  }

  async dispose(): Promise<void> {
    this.#isDisposed = true;
    await this.#trusted?.then(
      (sandbox) => sandbox.dispose(),
      () => {},
    );
  }
}

async function defineAll(
  entries: [string, unknown][],
  workspaceAccess: WorkspaceAccess,
  sandboxes: Sandboxes,
): Promise<DefinedModule[]> {
  const services = makeServices(sandboxes, workspaceAccess.root);
  const defined: DefinedModule[] = [];
  for (const [name, given] of entries) {
    const factory = typeof given === 'function' ? (given as ModuleFactory) : undefined;
    const made = factory ? factory(services) : given;
    // Only a real promise: awaiting would call an export named `then`.
    const exports: unknown = made instanceof Promise ? await made : made;
    if (factory && exports === undefined) continue;
    checkExports(name, exports);
    defined.push(defineModule(name, exports, workspaceAccess, factory?.description));
  }
  return defined;
}

export async function startSandbox(options: SandboxOptions): Promise<Sandbox> {
  checkKeys(options, OPTION_KEYS, 'InvalidConfig', "a sandbox's options");
  const { fetch, modules = {}, ...rest } = options;
  if (fetch !== undefined && typeof fetch !== 'function') {
    throw new HutchError('InvalidConfig', 'fetch must be a function');
  }
  if (typeof modules !== 'object' || modules === null || Array.isArray(modules)) {
    throw new HutchError('InvalidConfig', 'modules must be an object');
  }
  const entries = Object.entries(modules).filter(([, value]) => value !== undefined);
  const hosted = entries.filter(([name, value]) => !isForConfig(name, value));
  if (!fetch && hosted.length === 0) return new Sandbox(await ChildEngine.start(toLaunch(options)));
  for (const [name] of hosted) checkModuleName(name);

  const configured = Object.fromEntries(entries.filter((entry) => !hosted.includes(entry)));
  const pair = new SandboxPair(trustedOptions(options, configured));
  try {
    const defined = await defineAll(hosted, workspaceAccessOf(options), pair);
    if (fetch) defined.push(defineFetch(fetch, pair));
    // With a handler, `network` governs what the handler sends on, so a fault in it shows now.
    if (fetch && rest.network) await pair.trusted();
    const network = fetch ? undefined : rest.network;
    const own = hosted.length < entries.length ? configured : undefined;
    return await pair.startMain({ ...rest, network, modules: own }, defined);
  } catch (error) {
    await pair.dispose();
    throw error;
  }
}
