// How a Worker's globals differ from a run's. The restrictions are for parity, not for security.
import { defineHidden, defineLazy, timers } from '../core/core.unit.ts';
import { installNodeModules } from '../node/install.ts';
import { worker } from './entrypoints.ts';
import { session } from './platform.ts';
import { fetchFrom } from './rpc/http.ts';
import { Kind } from './rpc/protocol.ts';
import type { Address } from './rpc/session.ts';
import { noteLog } from './trace.ts';

type Callback = (...args: unknown[]) => unknown;
type Globals = Record<string, unknown>;

const globals = globalThis as unknown as Globals;
let hasStarted = false;

/** Handle 0 is the worker's globalOutbound, which only the broker knows. */
const OUTBOUND: Address = { session, ask: (request) => session.ask(Kind.Request, 0, request) };

/** A timer ends with its invocation. Its id is a number, as on the web. */
function scoped(start: typeof timers.setTimeout, repeats: boolean): Callback {
  return (callback, delay, ...args) => {
    const scope = session.requireScope('A timer');
    if (typeof callback !== 'function') throw new TypeError('The callback must be a function');
    const id: number = +start(() => {
      if (!repeats) scope.timers?.delete(id);
      if (scope.holds > 0) session.enter(scope);
      (callback as Callback)(...args);
    }, delay as number);
    (scope.timers ??= new Set()).add(id);
    return id;
  };
}

const setTimeout = scoped(timers.setTimeout, false);

function clearTimeout(id: number): void {
  session.scope?.timers?.delete(id);
  timers.clearTimeout(id);
}

function refuseCode(): never {
  throw new EvalError('Code cannot be made from strings once the worker has started.');
}

function guardFunctionConstructors(): void {
  const guard: ProxyHandler<FunctionConstructor> = {
    apply: (type, _self, args) => (hasStarted ? refuseCode() : Reflect.construct(type, args)),
    construct: (type, args, derived) =>
      hasStarted ? refuseCode() : Reflect.construct(type, args, derived),
  };
  for (const sample of [() => {}, async () => {}, function* () {}, async function* () {}]) {
    const prototype = Object.getPrototypeOf(sample) as { constructor: FunctionConstructor };
    defineHidden(prototype, 'constructor', new Proxy(prototype.constructor, guard));
  }
  defineHidden(globalThis, 'Function', Function.prototype.constructor);
}

function guardRandomness(): void {
  const prototype = Object.getPrototypeOf(globals.crypto) as Record<string, Callback>;
  for (const name of ['getRandomValues', 'randomUUID']) {
    const method = prototype[name];
    defineHidden(prototype, name, function (this: unknown, ...args: unknown[]) {
      if (!hasStarted) session.requireScope('Randomness');
      return method.apply(this, args);
    });
  }
}

/** In the zygote. */
export function installGlobals(): void {
  for (const name of ['global', 'hutch', 'process', 'require', 'setImmediate', 'clearImmediate'])
    delete globals[name];
  const added = {
    fetch: (input: unknown, init?: unknown) => fetchFrom(OUTBOUND, input, init),
    setTimeout,
    setInterval: scoped(timers.setInterval, true),
    clearTimeout,
    clearInterval: clearTimeout,
    navigator: { userAgent: 'Cloudflare-Workers' },
    scheduler: { wait: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)) },
  };
  for (const [name, value] of Object.entries(added)) defineHidden(globalThis, name, value);
  defineLazy(globalThis, 'IdentityTransformStream', () => {
    const Base = globals.TransformStream as new () => object;
    return class IdentityTransformStream extends Base {};
  });
  guardFunctionConstructors();
  guardRandomness();
}

export function installNodeGlobals(): void {
  installNodeModules();
  defineHidden(globalThis, 'global', globalThis);
  defineHidden(globalThis, 'clearImmediate', clearTimeout);
  defineHidden(globalThis, 'setImmediate', (callback: Callback, ...args: unknown[]) =>
    setTimeout(callback, 0, ...args),
  );
  defineLazy(globalThis, 'process', () => {
    const { process } = loadUnit<typeof import('../language/process.unit.ts')>('process');
    const texts = Object.entries(worker.env).filter(([, value]) => typeof value === 'string');
    const exit = (): never => {
      throw new Error('A worker cannot exit.');
    };
    return { ...process, env: Object.fromEntries(texts), exit };
  });
}

export function traceConsole(): void {
  const console = globals.console as Record<string, Callback>;
  for (const level of ['log', 'info', 'warn', 'error', 'debug']) {
    const write = console[level];
    console[level] = (...args) => {
      noteLog(session.scope, level, args);
      write(...args);
    };
  }
}

export function endStartUp(): void {
  hasStarted = true;
  defineHidden(globalThis, 'eval', (code: unknown) =>
    typeof code === 'string' ? refuseCode() : code,
  );
}
