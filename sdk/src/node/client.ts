/** The methods of docs/rpc.md, for the life of one child process. */
import { declareFunctions } from '../core/declarations/index.ts';
import type {
  EngineRun,
  Query,
  Responder,
  RunHost,
  RunRequest,
  Wire,
  WireCall,
} from '../core/engine.ts';
import { HutchError, type HutchErrorName } from '../core/errors.ts';
import type { Functions } from '../core/functions.ts';
import type { CallRecord, LogEntry, PendingCall, RunResult } from '../core/types.ts';
import { Connection, Disconnection, Refusal } from './connection.ts';
import { adviceOn } from './diagnose.ts';
import type { Launch } from './options.ts';
import { WorkersLink, type WireFrame } from './workers.ts';

const PROTOCOL = 1;
/** How many sets of functions hutch is asked to keep. Past this, the oldest is forgotten. */
const KEPT_SETS = 256;

const INVALID = -32602;
const BUSY = -32001;
const MISSING = -32002;
const CONFLICT = -32003;

interface DefinedSet {
  name: string;
  /** Why hutch refused the set. It is known before any run that names the set is answered. */
  refusal?: HutchError;
}

interface EventParams extends WireCall {
  run: number;
  id: number;
  log: LogEntry;
  call: Wire<CallRecord>;
  calls: Wire<PendingCall>[];
}

/** `invalid` is the error's name for a fault in the request itself. */
function toHutchError(error: unknown, invalid: HutchErrorName): HutchError {
  const names: Record<number, HutchErrorName> = {
    [INVALID]: invalid,
    [CONFLICT]: invalid,
    [BUSY]: 'SandboxBusy',
    [MISSING]: invalid === 'InvalidConfig' ? invalid : 'UnknownRun',
  };
  const name = error instanceof Refusal ? names[error.code] : undefined;
  return new HutchError(name ?? 'SandboxUnavailable', (error as Error).message);
}

export class Client {
  /** Rejects with a HutchError if the program cannot be used. */
  readonly ready: Promise<void>;
  readonly #connection: Connection;
  readonly #modules: Launch['modules'];
  readonly #sets = new Map<string, DefinedSet>();
  readonly #runs = new Map<number, RunHost>();
  readonly #calls = new Map<number, { cancel(): void }>();
  #workers: WorkersLink | undefined;
  /** For a wrapped program: its own declarations, as they were last read. */
  #types: string | undefined;
  #lastSet = 0;
  #failure: HutchError | undefined;

  /** Requests need not wait for `ready`: the program reads them in order. */
  constructor(launch: Launch, previous?: Client) {
    if (launch.isWrapped) this.#types = previous ? previous.#types : '';
    this.#modules = launch.modules;
    this.#connection = new Connection(launch, (method, params, id) =>
      method === 'workers'
        ? this.workers.receive(params as WireFrame)
        : this.#onMessage(method, params as EventParams, id),
    );
    this.ready = this.#initialize(launch);
  }

  get workers(): WorkersLink {
    return (this.#workers ??= new WorkersLink(this.#connection));
  }

  get isUsable(): boolean {
    return !this.#failure && !this.#connection.isLost;
  }

  run(request: RunRequest, host: RunHost): EngineRun {
    const method = 'runId' in request ? 'resume' : 'run';
    const set = this.#define(host.functions);
    const events = host.events.length ? host.events : undefined;
    const params = JSON.stringify({ functions: set?.name, events, ...request });
    const { id, reply } = this.#connection.request<Wire<RunResult>>(method, params);
    this.#runs.set(id, host);
    const result = reply.then(
      (outcome) => {
        this.#runs.delete(id);
        return outcome;
      },
      async (error: unknown) => {
        this.#runs.delete(id);
        await this.ready;
        if (error instanceof Disconnection) return host.crashed(error.message);
        throw set?.refusal ?? toHutchError(error, method === 'run' ? 'InvalidRun' : 'BadDecision');
      },
    );
    return { result, abort: () => this.#connection.notify('cancel', { run: id }) };
  }

  describe(functions: Functions, tenant: string | undefined): string {
    if (this.#types !== undefined) {
      // A wrapper passes no socket to block on. If this read fails, the last answer stands.
      this.#readTypes().catch(() => {});
      return declareFunctions(functions, this.#types);
    }
    const params = `{"functions":${functions.signature},"tenant":${JSON.stringify(tenant ?? null)}}`;
    try {
      return this.#connection.requestSync<{ declarations: string }>('describe', params)
        .declarations;
    } catch (error) {
      throw toHutchError(error, 'InvalidFunction');
    }
  }

  async query({ method, ...params }: Query): Promise<unknown> {
    try {
      return await this.#connection.request(method, JSON.stringify(params)).reply;
    } catch (error) {
      await this.ready;
      throw toHutchError(error, 'InvalidRun');
    }
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  async #readTypes(): Promise<void> {
    const { reply } = this.#connection.request<{ declarations: string }>('describe', '{}');
    this.#types = (await reply).declarations;
  }

  async #initialize(launch: Launch): Promise<void> {
    const { initialize, isWrapped } = launch;
    try {
      const { reply } = this.#connection.request<{ protocol: number }>('initialize', initialize);
      const { protocol } = await reply;
      if (protocol !== PROTOCOL) throw new Error(`the hutch program speaks protocol ${protocol}`);
      if (isWrapped) await this.#readTypes();
    } catch (error) {
      this.#failure = toHutchError(error, 'InvalidConfig');
      if (error instanceof Disconnection) this.#failure.message += adviceOn(launch, error.message);
      await this.close();
      throw this.#failure;
    }
  }

  /** Sends a set of functions to hutch the first time, so that runs need only give its name. */
  #define(functions: Functions): DefinedSet | undefined {
    if (functions.size === 0) return undefined;
    const { signature } = functions;
    const known = this.#sets.get(signature);
    if (known) return known;

    if (this.#sets.size === KEPT_SETS) {
      const [[oldest, { name }]] = this.#sets;
      this.#sets.delete(oldest);
      this.#connection.notify('forget', { name });
    }
    const set: DefinedSet = { name: String(++this.#lastSet) };
    this.#sets.set(signature, set);
    const params = `{"name":"${set.name}","functions":${signature}}`;
    this.#connection.request('define', params).reply.catch((error: unknown) => {
      set.refusal = toHutchError(error, 'InvalidFunction');
      this.#sets.delete(signature);
    });
    return set;
  }

  #onMessage(method: string, params: EventParams, id: number | undefined): void {
    if (method === 'cancelCall') {
      this.#calls.get(params.id)?.cancel();
      this.#calls.delete(params.id);
      return;
    }
    const { run } = params;
    const host = this.#runs.get(run);
    if (!host) return;
    if (method === 'call') this.#call(host, params, id as number);
    else if (method === 'log') host.log(params.log);
    else if (method === 'callEnded') host.callEnded(params.call);
    else if (method === 'cancelApproval') host.cancelApproval(params.seq);
    else if (method === 'approval') void this.#ask(host, run, params.calls);
  }

  async #ask(host: RunHost, run: number, calls: Wire<PendingCall>[]): Promise<void> {
    for (const decisions of await host.approve(calls)) {
      this.#connection.notify('decide', { run, ...decisions });
    }
  }

  #call(host: RunHost, wire: WireCall, id: number): void {
    let isOpen = true;
    const close = (): void => {
      isOpen = false;
      this.#calls.delete(id);
    };
    const responder: Responder = {
      resolve: (result) => {
        this.#connection.respond(id, result);
        close();
      },
      reject: (thrown) => {
        this.#connection.respondWithError(id, thrown);
        close();
      },
    };
    const module = this.#modules.find(({ spec }) => spec.name === wire.module);
    const call = host.call(wire, responder, module?.functions);
    if (isOpen) this.#calls.set(id, call);
  }
}
