/** The types of `sandbox.loader`, which follow Cloudflare's Worker Loader. See docs/workers.md. */

export type WorkerModule =
  | string
  | { js: string }
  | { cjs: string }
  | { text: string }
  | { data: ArrayBuffer | ArrayBufferView }
  | { json: unknown };

/** The limits of each invocation. */
export interface WorkerLimits {
  cpuMs?: number;
  subRequests?: number;
}

export interface TraceItem {
  outcome: string;
  event: { request?: { url: string; method: string }; response?: { status: number } } | null;
  logs: { level: string; message: unknown[] }[];
  exceptions: { name: string; message: string }[];
}

export type Outbound = (request: Request) => Response | Promise<Response>;

export interface WorkerCode {
  compatibilityDate: string;
  compatibilityFlags?: string[];
  mainModule: string;
  modules: Record<string, WorkerModule>;
  /** Data is copied. Functions and RpcTargets, at any depth, stay here for the worker to call. */
  env?: object;
  /** Omitted, the worker gets what the sandbox's `network` allows. */
  globalOutbound?: Outbound | { fetch: Outbound } | null;
  tails?: ((events: TraceItem[]) => unknown)[];
  limits?: WorkerLimits;
}

/** `Methods` describes the entrypoint's own, each of which gives a promise. */
export type Entrypoint<Methods> = Methods & {
  fetch(input: string | URL | Request, init?: RequestInit): Promise<Response>;
};

export interface WorkerStub {
  getEntrypoint<Methods = Record<string, (...args: unknown[]) => Promise<unknown>>>(
    name?: string | null,
    options?: { props?: object; limits?: WorkerLimits },
  ): Entrypoint<Methods>;
}

export interface WorkerLoader {
  /** The warm worker of that id. `getCode` runs only if there is none. */
  get(id: string | null, getCode: () => WorkerCode | Promise<WorkerCode>): WorkerStub;
  /** A new worker. */
  load(code: WorkerCode): WorkerStub;
}
