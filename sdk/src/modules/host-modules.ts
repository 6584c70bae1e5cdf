/** Modules whose functions the application answers: checking them, and defining them for a run. */
import { toPlain } from '../../../guest/values/plain.ts';
import { HutchError } from '../core/errors.ts';
import type { DefinedModule } from '../core/engine.ts';
import { DefinedFunction, type CallContext } from '../core/functions.ts';
import { folderOf, resolvePath } from './paths.ts';
import type { HostModule, ModuleContext, ModuleFunction } from './types.ts';

const MODULE_NAME = /^ws:[A-Za-z0-9][A-Za-z0-9._-]*$/;
const EXPORT_NAME = /^[A-Za-z_$][\w$]*$/;

export interface WorkspaceAccess {
  root: string | undefined;
  access: ModuleContext['access'];
}

const refusal = (name: string, fault: string): HutchError =>
  new HutchError('InvalidConfig', `modules: "${name}": ${fault}`);

export function checkModuleName(name: string): void {
  if (MODULE_NAME.test(name)) return;
  throw refusal(name, 'a module of functions needs a name such as ws:orders');
}

export function checkExports(name: string, exports: unknown): asserts exports is HostModule {
  const entries = typeof exports === 'object' && exports !== null ? Object.entries(exports) : [];
  if (entries.length === 0) throw refusal(name, 'expected an object with functions of its own');
  for (const [key, value] of entries) {
    // `then` would make the module pass for a promise, when it is imported with import().
    if (!EXPORT_NAME.test(key) || key === 'default' || key === 'then') {
      throw refusal(name, `"${key}" cannot be exported: use an identifier but default and then`);
    }
    if (typeof value !== 'function') throw refusal(name, `"${key}" must be a function`);
  }
}

function toContext(call: CallContext, { root, access }: WorkspaceAccess): ModuleContext {
  const { deadline, runId, callId, context, tenant } = call;
  return {
    get signal() {
      return call.signal;
    },
    deadline,
    runId,
    callId,
    context,
    tenant,
    access,
    resolvePath: (path, options) => resolvePath(root && folderOf(root, tenant), path, options),
  };
}

/** The result as JSON would carry it, so that `undefined` is null or dropped. */
function toJson(result: unknown): unknown {
  function replace(this: Record<string, unknown>, key: string, value: unknown): unknown {
    const original = this[key];
    if (typeof original !== 'object' || original === null) return value;
    const isOrdinary =
      Array.isArray(original) || Object.getPrototypeOf(original) === Object.prototype;
    return isOrdinary ? value : toPlain(original);
  }
  return JSON.parse(JSON.stringify(result, replace) ?? 'null');
}

export function defineModule(
  name: string,
  exports: HostModule,
  workspaceAccess: WorkspaceAccess,
  description?: string,
): DefinedModule {
  const entries = Object.entries(exports);
  const answer = (fn: ModuleFunction) => async (args: unknown, call: CallContext) => {
    if (!Array.isArray(args)) throw new TypeError('expected a list of arguments');
    return toJson(await fn.call(exports, args, toContext(call, workspaceAccess)));
  };
  const specs = entries.map(([key, fn]) => ({
    name: key,
    description: fn.description,
    approval: fn.approval,
    durable: fn.durable,
    readOnly: fn.readOnly,
    positional: true,
    clone: false,
  }));
  return {
    spec: { name, description, functions: specs },
    functions: new Map(
      entries.map(([key, fn]) => [key, new DefinedFunction('export', answer(fn))]),
    ),
  };
}
