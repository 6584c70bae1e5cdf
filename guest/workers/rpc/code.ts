// Checks a WorkerCode, and makes of it the message that loads the worker.
import { rpc_operation } from '../../../src/wire/numbers.ts';
import { packBindings } from './codec.ts';
import { findContradiction } from './features.ts';
import { isKnownFlag } from './flags.ts';
import { receiveRequest, sendResponse } from './http.ts';
import { Outgoing, type Target } from './messages.ts';
import { isObject } from './platform.ts';
import { type Limits, type ModuleKind, type Packed, type Start } from './protocol.ts';
import { LocalRemote } from './remotes.ts';
import type { Import } from './scope.ts';
import type { Session } from './session.ts';
import { stateOf } from './stub-state.ts';

type Fields = Record<string, unknown>;
type Module = NonNullable<Start['modules']>[number];

export interface Load {
  message: Outgoing;
  start: Start;
  settings: {
    outbound: 'none' | 'inherit' | 'stub';
    tails: number;
    limits?: Limits;
    name?: string;
  };
}

const MAX_MODULE_BYTES = 64 << 20;
const MAX_ENV_BYTES = 1 << 20;
const KINDS = ['js', 'cjs', 'text', 'data', 'json', 'wasm', 'py'];

let lastGoodDate: string | undefined;

function checkDate(date: unknown): string {
  if (date === lastGoodDate && date !== undefined) return date as string;
  if (typeof date !== 'string' || !/^2\d{3}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])$/.test(date))
    throw new Error(`compatibilityDate must be a date such as "2026-06-01", not ${String(date)}.`);
  if (date > new Date().toISOString())
    throw new Error(`compatibilityDate must not be in the future, as ${date} is.`);
  return (lastGoodDate = date);
}

function listOf(value: unknown, field: string): unknown[] {
  if (value === undefined) return [];
  if (Array.isArray(value)) return value;
  throw new TypeError(`${field} must be an array.`);
}

function checkFlags(session: Session, code: Fields): string[] {
  if (code.allowExperimental && !session.features.experimental)
    throw new Error('allowExperimental needs the "experimental" flag on the worker that loads.');
  if (code.streamingTails !== undefined) throw new Error('hutch does not support streamingTails.');
  if (code.compatibilityFlags === undefined) return [];
  const flags = listOf(code.compatibilityFlags, 'compatibilityFlags').map(String);
  for (let at = 0; at < flags.length; at++) {
    const flag = flags[at];
    if (flags.indexOf(flag) < at) throw new Error(`The compatibility flag ${flag} is repeated.`);
    if (flag === 'experimental' ? !code.allowExperimental : !isKnownFlag(flag))
      throw new Error(`The compatibility flag ${flag} is unknown, or is experimental.`);
  }
  const pair = flags.length > 1 && findContradiction(flags);
  if (pair) throw new Error(`The compatibility flags ${pair.join(' and ')} contradict each other.`);
  return flags;
}

function checkLimit(given: unknown): number | undefined {
  if (given === undefined || given === null) return undefined;
  const limit = Number(given);
  if (limit >= 0 && limit < 2 ** 32) return limit;
  throw new TypeError('cpuMs and subRequests must be numbers that are not negative.');
}

export function checkLimits(limits: unknown): Limits | undefined {
  if (limits === undefined || limits === null) return undefined;
  if (!isObject(limits)) throw new TypeError('limits must be an object.');
  const { cpuMs, subRequests } = limits as Fields;
  return { cpuMs: checkLimit(cpuMs), subRequests: checkLimit(subRequests) };
}

function kindOf(name: string, module: unknown): string {
  if (typeof module === 'string') {
    if (name.endsWith('.js')) return 'js';
    if (name.endsWith('.py')) return 'py';
    throw new TypeError(
      `The module "${name}" needs a name that ends in .js, or a type, as in { js: "..." }.`,
    );
  }
  const kinds = isObject(module)
    ? KINDS.filter((kind) => (module as Fields)[kind] !== undefined)
    : [];
  if (kinds.length === 1) return kinds[0];
  throw new TypeError(`The module "${name}" must have exactly one of: ${KINDS.join(', ')}.`);
}

function checkModule(out: Outgoing, name: string, module: unknown): Module {
  const kind = kindOf(name, module);
  const content = typeof module === 'string' ? module : (module as Fields)[kind];
  if (kind === 'wasm' || kind === 'py') {
    const language = kind === 'py' ? 'Python' : 'WebAssembly';
    throw new TypeError(`The module "${name}" is ${language}, which hutch does not run.`);
  }
  if (kind === 'json') return [name, kind, JSON.stringify(content) ?? 'null'];
  if (kind !== 'data') return [name, kind as ModuleKind, `${content as string}`];
  if (content instanceof ArrayBuffer) return [name, kind, out.attach(new Uint8Array(content))];
  if (!ArrayBuffer.isView(content)) throw new TypeError(`The module "${name}" must hold bytes.`);
  const { buffer, byteOffset, byteLength } = content;
  return [name, kind, out.attach(new Uint8Array(buffer, byteOffset, byteLength))];
}

function checkModules(out: Outgoing, modules: unknown): Module[] {
  const names = isObject(modules) ? Object.keys(modules) : [];
  if (names.length === 0) throw new TypeError('modules must hold at least one module.');
  const checked: Module[] = [];
  for (let i = 0, size = 0; i < names.length; i++) {
    const module = (checked[i] = checkModule(out, names[i], (modules as Fields)[names[i]]));
    size += typeof module[2] === 'string' ? module[2].length : module[2][1];
    if (size > MAX_MODULE_BYTES) throw new Error("A worker's modules may have 64 MiB in all.");
  }
  return checked;
}

function checkEnv(out: Outgoing, env: unknown): Packed {
  if (env === undefined) return [];
  const json = JSON.stringify(packBindings(out, env, 'env'));
  if (json.length + out.size > MAX_ENV_BYTES) throw new Error("A worker's env may have 1 MiB.");
  return JSON.parse(json) as Packed;
}

/** The host has no entrypoints to make stubs of, so it gives the function itself. */
function hostTarget(method: 'fetch' | 'tail', given: unknown): Target | undefined {
  const handler = typeof given === 'function' ? given : (given as Fields | null)?.[method];
  if (typeof handler !== 'function') return undefined;
  const call = (argument: unknown): unknown => handler.call(given, argument);
  if (method === 'tail')
    return { ...new LocalRemote({ tail: call }).takeTarget(), isService: true };
  return {
    isService: true,
    async serve(operation, request, answer) {
      if (operation !== rpc_operation.OPERATION_FETCH)
        throw new TypeError('An outbound only takes requests.');
      return sendResponse(answer, await call(receiveRequest(request)));
    },
  };
}

function serviceOf(session: Session, value: unknown, method: 'fetch' | 'tail'): Import | Target {
  const state = isObject(value) ? stateOf(value) : undefined;
  if (state?.remote.isService && state.path.length === 0)
    return (state.bind ? stateOf(state.bind({}))! : state).remote.reference!(session);
  const target = session.platform.isHost && !state ? hostTarget(method, value) : undefined;
  if (target) return target;
  const wanted = session.platform.isHost ? 'a function' : 'a stub such as ctx.exports.Name({})';
  throw new TypeError(`${method === 'tail' ? 'Each tail' : 'globalOutbound'} must be ${wanted}.`);
}

export function checkCode(session: Session, given: unknown): Load {
  if (!isObject(given)) throw new TypeError("A worker's code must be an object.");
  const code = given as Fields;
  const message = new Outgoing(session);
  const env = checkEnv(message, code.env);
  const modules = checkModules(message, code.modules);
  const date = checkDate(code.compatibilityDate);
  const flags = checkFlags(session, code);

  // The broker takes these off the end of the references, so they never reach the worker.
  const tails = listOf(code.tails, 'tails');
  for (let i = 0; i < tails.length; i++) message.refer(serviceOf(session, tails[i], 'tail'));
  const { globalOutbound } = code;
  const outbound =
    globalOutbound === undefined ? 'inherit' : globalOutbound === null ? 'none' : 'stub';
  if (outbound === 'stub') message.refer(serviceOf(session, globalOutbound, 'fetch'));
  message.snapshot();
  return {
    message,
    start: {
      date,
      flags,
      main: `${code.mainModule as string}`,
      modules,
      env,
      hasTails: tails.length > 0,
    },
    settings: { outbound, tails: tails.length, limits: checkLimits(code.limits) },
  };
}
