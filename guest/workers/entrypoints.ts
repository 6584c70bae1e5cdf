// A worker's exports as entrypoints: serving calls to them, and the stubs of `ctx.exports`.
import { configureConsole } from '../core/core.unit.ts';
import { reportError, session } from './platform.ts';
import { unpack } from './rpc/codec.ts';
import { callAt, Entrypoint, serveCall } from './rpc/dispatch.ts';
import { cannotClone } from './rpc/errors.ts';
import { receiveRequest, sendResponse } from './rpc/http.ts';
import { addressTo, checkProps, type EntrypointOptions } from './rpc/loader.ts';
import type { Incoming, Outgoing, Target } from './rpc/messages.ts';
import { isObject, pairsOf } from './rpc/platform.ts';
import {
  Kind,
  Operation,
  type CallPayload,
  type EntryPayload,
  type RequestPayload,
} from './rpc/protocol.ts';
import { BrokeredRemote } from './rpc/remotes.ts';
import type { Scope } from './rpc/scope.ts';
import type { Request } from './rpc/session.ts';
import { makeService, stateOf } from './rpc/stubs.ts';
import { beginTrace, type Trace } from './trace.ts';

type Fields = Record<string, unknown>;

/** Filled in as the worker starts. */
export const worker = {
  env: {} as Fields,
  exports: {} as Fields,
  stubs: {} as Fields,
  isParent: false,
  hasTails: false,
};

/** For each invocation. */
export const LOG_LIMITS = { maxLogLines: 10_000, maxLogChars: 256 * 1024 };

// prettier-ignore
const NOT_CALLABLE = [
  'fetch', 'connect', 'alarm', 'webSocketMessage', 'webSocketClose', 'webSocketError', 'dup',
  'constructor',
];

export class ExecutionContext {
  readonly #scope: Scope;

  constructor(
    scope: Scope,
    readonly props: unknown,
  ) {
    this.#scope = scope;
  }

  get exports(): Fields | undefined {
    return session.features.ctxExports ? worker.stubs : undefined;
  }

  waitUntil(promise: unknown): void {
    if (!this.#scope.hasLeft || this.#scope.holds > 0) this.#scope.waitUntil(promise);
  }

  passThroughOnException(): void {}
}

export class WorkerEntrypoint extends Entrypoint {
  constructor(
    readonly ctx: ExecutionContext,
    readonly env: Fields,
  ) {
    super();
  }
}

const isEntrypointClass = (value: unknown): value is typeof WorkerEntrypoint =>
  typeof value === 'function' && value.prototype instanceof WorkerEntrypoint;

function instantiate(entry: string, ctx: ExecutionContext): Fields {
  const exported = worker.exports[entry];
  if (isEntrypointClass(exported)) return new exported(ctx, worker.env) as unknown as Fields;
  if (typeof exported === 'object' && exported) return exported as Fields;
  throw new Error(`The worker has no entrypoint named ${JSON.stringify(entry)}.`);
}

function callMethod(
  receiver: Fields,
  ctx: ExecutionContext,
  path: string[],
  args?: unknown[],
): unknown {
  if (NOT_CALLABLE.includes(path[0]))
    throw new TypeError(`"${path[0]}" is a reserved method, which cannot be called over RPC.`);
  if (receiver instanceof Entrypoint || !args || path.length !== 1)
    return callAt(receiver, path, args);
  // As on Cloudflare, a longer list of parameters makes room for more arguments.
  const method = callAt(receiver, path);
  const wanted = typeof method === 'function' ? Math.max(1, method.length - 2) : args.length;
  if (args.length !== wanted) {
    throw new TypeError(
      `"${path[0]}" takes ${wanted} argument(s) before env and ctx. To take others, export a class.`,
    );
  }
  return callAt(receiver, path, [...args, worker.env, ctx]);
}

function eventOf(operation: Operation, payload: unknown): Trace['event'] {
  if (operation !== Operation.Fetch) return { rpcMethod: (payload as CallPayload).path.join('.') };
  const { url, method, headers } = payload as RequestPayload;
  return { request: { url, method, headers: Object.fromEntries(pairsOf(headers)) } };
}

async function serveEntrypoint(
  entry: string,
  props: unknown,
  operation: Operation,
  request: Incoming,
  answer: Outgoing,
  isFromAbove = false,
): Promise<object> {
  const scope = request.scope!;
  configureConsole(LOG_LIMITS);
  const trace = worker.hasTails && beginTrace(scope, entry, eventOf(operation, request.payload));
  try {
    const ctx = new ExecutionContext(scope, props ?? {});
    const receiver = instantiate(entry, ctx);
    if (operation !== Operation.Fetch) {
      const call = (path: string[], args?: unknown[]): unknown =>
        callMethod(receiver, ctx, path, args);
      return await serveCall(operation, request, answer, call);
    }
    if (typeof receiver.fetch !== 'function')
      throw new Error(`The entrypoint ${JSON.stringify(entry)} has no fetch handler.`);
    const received = receiveRequest(request, isFromAbove);
    const response = sendResponse(
      answer,
      await (receiver instanceof Entrypoint
        ? receiver.fetch(received)
        : receiver.fetch(received, worker.env, ctx)),
    );
    if (trace) trace.event!.response = { status: response.status };
    return response;
  } catch (thrown) {
    // What a method throws is its caller's to catch, and no failure of the worker's.
    if (operation === Operation.Fetch) {
      if (trace) trace.outcome = 'exception';
      reportError(thrown);
    }
    throw thrown;
  }
}

export const entrypoints: Target = {
  serve(operation, request, answer) {
    const { entry = 'default', props } = request.payload as EntryPayload;
    const given = props && unpack(request, props);
    return serveEntrypoint(entry, given, operation, request, answer, true);
  },
};

/** Each invocation gets props of its own, so that none can change those of the next. */
function copyProps(props: unknown, copies = new Map<object, unknown>()): unknown {
  if (!isObject(props) || stateOf(props)) return props;
  if (copies.has(props)) return copies.get(props);
  const isArray = Array.isArray(props);
  if (!isArray && Object.getPrototypeOf(props) !== Object.prototype) return props;
  const copy = (isArray ? [...(props as unknown[])] : { ...props }) as Fields;
  copies.set(props, copy);
  for (const key of Object.keys(copy)) copy[key] = copyProps(copy[key], copies);
  return copy;
}

/** Its props stay in this process: others get only a handle, and their calls are served here. */
class OwnEntrypoint extends BrokeredRemote {
  readonly session = session;
  readonly isService = true;

  constructor(
    readonly entry: string,
    readonly props: unknown,
    readonly isBound: boolean,
  ) {
    super();
  }

  ask<Result>(request: Request<Result>): Promise<Result> {
    addressTo(request, this.entry, this.props);
    return session.ask(Kind.Invoke, 0, request);
  }

  reference(): Target {
    const { entry, props } = this;
    if (!this.isBound) throw cannotClone(`Call it first, as in ctx.exports.${entry}({}).`);
    if (!worker.isParent)
      throw cannotClone("A loaded worker's entrypoint cannot be given to another worker.");
    return {
      isService: true,
      serve: (operation, request, answer) =>
        serveEntrypoint(entry, copyProps(props), operation, request, answer),
    };
  }
}

export function adoptExports(exports: Fields): void {
  worker.exports = exports;
  for (const entry of Object.keys(exports)) {
    const exported = exports[entry];
    if (typeof exported === 'object' ? !exported : !isEntrypointClass(exported)) continue;
    worker.stubs[entry] = makeService(new OwnEntrypoint(entry, undefined, false), (options) => {
      if (!isObject(options))
        throw new TypeError(`ctx.exports.${entry} takes options: {} will do.`);
      const props = copyProps(checkProps(session, options as EntrypointOptions));
      return makeService(new OwnEntrypoint(entry, props, true));
    });
  }
}
