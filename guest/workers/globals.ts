// How a Worker's globals differ from a run's. The restrictions are for parity, not for security.
import { frame_kind } from '../../src/wire/numbers.ts';
import { defineHidden, defineLazy, host, timers } from '../core/core.unit.ts';
import { installNodeModules } from '../node/install.ts';
import { session } from './platform.ts';
import { fetchFrom } from './rpc/http.ts';
import type { Address } from './rpc/messages.ts';
import type { Signal } from './rpc/platform.ts';
import { noteLog } from './trace.ts';
import { worker } from './worker.ts';

type Callback = (...args: unknown[]) => unknown;
type Globals = Record<string, unknown>;

const globals = globalThis as unknown as Globals;
let hasStarted = false;

/** Handle 0 is the worker's globalOutbound, which only the broker knows. */
const OUTBOUND: Address = {
  session,
  ask: (request) => session.ask(frame_kind.FRAME_REQUEST, 0, request),
};

/** A timer ends with its invocation. Its id is a number, as on the web. */
function scoped(start: typeof timers.setTimeout, repeats: boolean): Callback {
  return (callback, delay, ...args) => {
    const scope = session.scopes.require('A timer');
    if (typeof callback !== 'function') throw new TypeError('The callback must be a function');
    const id: number = +start(() => {
      if (!repeats) scope.timers?.delete(id);
      if (scope.holds > 0) session.scopes.enter(scope);
      (callback as Callback)(...args);
    }, delay as number);
    (scope.timers ??= new Set()).add(id);
    return id;
  };
}

const setTimeout = scoped(timers.setTimeout, false);

function clearTimeout(id: number): void {
  session.scopes.current?.timers?.delete(id);
  timers.clearTimeout(id);
}

function wait(ms: number, options?: { signal?: Signal }): Promise<void> {
  const signal = options?.signal;
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw signal.reason;
    const abort = (): void => {
      clearTimeout(id);
      reject(signal!.reason as Error);
    };
    const id = setTimeout(() => {
      signal?.removeEventListener('abort', abort);
      resolve();
    }, ms) as number;
    signal?.addEventListener('abort', abort);
  });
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
      if (!hasStarted) session.scopes.require('Randomness');
      return method.apply(this, args);
    });
  }
}

/** Runs in the zygote, before any worker is forked. */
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
    scheduler: { wait },
  };
  for (const [name, value] of Object.entries(added)) defineHidden(globalThis, name, value);
  type Pipes = typeof import('./byte-pipes.unit.ts');
  for (const name of ['IdentityTransformStream', 'FixedLengthStream'] as const)
    defineLazy(globalThis, name, () => loadUnit<Pipes>('byte-pipes')[name]);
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
    const texts = Object.entries(worker.env)
      .filter(([, value]) => host.isPlain(value))
      .map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]);
    const exit = (): never => {
      throw new Error('A worker cannot exit.');
    };
    return { ...process, env: Object.fromEntries(texts) as object, exit };
  });
}

export function traceConsole(): void {
  const console = globals.console as Record<string, Callback>;
  for (const level of ['log', 'info', 'warn', 'error', 'debug']) {
    const write = console[level];
    console[level] = (...args) => {
      noteLog(session.scopes.current, level, args);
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
