// Serves calls to the entrypoints that a worker exports.
import { rpc_operation } from '../../src/wire/numbers.ts';
import { configureConsole } from '../core/core.unit.ts';
import { reportError, session } from './platform.ts';
import { unpack } from './rpc/codec.ts';
import { callAt, Entrypoint, serveCall } from './rpc/dispatch.ts';
import { receiveRequest, sendResponse } from './rpc/http.ts';
import type { Incoming, Outgoing, Target } from './rpc/messages.ts';
import { type EntryPayload } from './rpc/protocol.ts';
import type { Scope } from './rpc/scope.ts';
import { beginTrace } from './trace.ts';
import { LOG_LIMITS, worker } from './worker.ts';

type Fields = Record<string, unknown>;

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
    if (!ctx || !env) throw new TypeError('An entrypoint must pass ctx and env on to super().');
    super();
  }
}

export const isEntrypointClass = (value: unknown): value is typeof WorkerEntrypoint =>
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
  // As on Cloudflare, a handler that declares more parameters accepts more arguments.
  const method = callAt(receiver, path);
  const wanted = typeof method === 'function' ? Math.max(1, method.length - 2) : args.length;
  if (args.length !== wanted) {
    throw new TypeError(
      `"${path[0]}" takes ${wanted} argument(s) before env and ctx. To take others, export a class.`,
    );
  }
  return callAt(receiver, path, [...args, worker.env, ctx]);
}

export async function serveEntrypoint(
  entry: string,
  props: unknown,
  operation: rpc_operation,
  request: Incoming,
  answer: Outgoing,
  isFromAbove = false,
): Promise<object> {
  const scope = request.scope!;
  configureConsole(LOG_LIMITS);
  const trace = worker.hasTails && beginTrace(scope, entry, operation, request.payload);
  try {
    const ctx = new ExecutionContext(scope, props ?? {});
    const receiver = instantiate(entry, ctx);
    if (operation !== rpc_operation.OPERATION_FETCH) {
      const call = (path: string[], args?: unknown[]): unknown =>
        callMethod(receiver, ctx, path, args);
      return await serveCall(operation, request, answer, call);
    }
    if (typeof receiver.fetch !== 'function')
      throw new Error(`The entrypoint ${JSON.stringify(entry)} has no fetch handler.`);
    const received = receiveRequest(request, isFromAbove);
    const response = sendResponse(answer, await receiver.fetch(received, worker.env, ctx));
    if (trace) trace.event!.response = { status: response.status };
    return response;
  } catch (thrown) {
    // A method's exception goes to its caller, and does not count as a failure of the worker.
    if (operation === rpc_operation.OPERATION_FETCH) {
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
