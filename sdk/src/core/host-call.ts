/** One call to a host function, from the guest's input to the answer. */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import type { Responder, WireCall } from './engine.ts';
import { describeThrown } from './errors.ts';
import type { CallContext, FunctionLookup, RunContext } from './functions.ts';
import type { CallRecord } from './types.ts';
import { pack, unpack } from './values.ts';

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** A function's context. An AbortController costs more than a call, so `signal` is made on first use. */
class Context implements CallContext {
  readonly runId: string;
  readonly callId: string;
  readonly deadline: number;
  readonly context: unknown;
  readonly tenant: string | undefined;
  readonly #call: HostCall;

  constructor(call: HostCall, wire: WireCall, run: RunContext) {
    this.context = run.context;
    this.tenant = run.tenant;
    this.runId = wire.runId;
    this.callId = `${wire.runId}-${wire.seq}`;
    this.deadline = Date.now() + wire.timeLeftMs;
    this.#call = call;
  }

  get signal(): AbortSignal {
    return this.#call.signal;
  }
}

export class HostCall {
  readonly #wire: WireCall;
  readonly #responder: Responder;
  readonly #hooks: CloneHooks;
  readonly #startedAt = performance.now();
  #endedAt: number | undefined;
  #state: 'open' | 'succeeded' | 'failed' | 'cancelled' = 'open';
  #controller: AbortController | undefined;

  constructor(wire: WireCall, responder: Responder, hooks: CloneHooks) {
    this.#wire = wire;
    this.#responder = responder;
    this.#hooks = hooks;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#state === 'cancelled') this.#controller.abort();
    return this.#controller.signal;
  }

  start(functions: FunctionLookup, run: RunContext): void {
    const wire = this.#wire;
    try {
      const fn = functions.get(wire.fn);
      if (!fn) throw new ReferenceError(`there is no function named ${wire.fn}`);
      const input = unpack(wire.input, wire.tagged && fn.clones, this.#hooks);
      const result = fn.invoke(input, new Context(this, wire, run));
      if (!isThenable(result)) return this.#resolve(result);
      result.then(
        (value) => this.#resolve(value),
        (thrown) => this.#reject(thrown),
      );
    } catch (thrown) {
      this.#reject(thrown);
    }
  }

  cancel(): void {
    if (this.#state !== 'open') return;
    this.#state = 'cancelled';
    this.#controller?.abort();
  }

  /** The call's record as the SDK saw it, for when the engine has crashed. */
  record(runStartedAt: number): CallRecord & { tagged?: boolean } {
    const { seq, fn, input = null, tagged } = this.#wire;
    return {
      seq,
      fn,
      input,
      tagged,
      ok: this.#state === 'succeeded',
      at: this.#startedAt - runStartedAt,
      ms: (this.#endedAt ?? performance.now()) - this.#startedAt,
      ...(this.#endedAt === undefined && { unfinished: true }),
    };
  }

  #resolve(value: unknown): void {
    if (this.#state !== 'open') return;
    try {
      this.#responder.resolve(pack(value, this.#hooks));
      this.#end('succeeded');
    } catch (thrown) {
      this.#reject(thrown);
    }
  }

  #reject(thrown: unknown): void {
    if (this.#state !== 'open') return;
    this.#end('failed');
    this.#responder.reject(describeThrown(thrown, this.#wire.module !== undefined));
  }

  #end(state: 'succeeded' | 'failed'): void {
    this.#state = state;
    this.#endedAt = performance.now();
  }
}
