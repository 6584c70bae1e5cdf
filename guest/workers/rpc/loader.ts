// The Worker Loader binding. The broker decides when a worker is evicted; the cache here follows it.
import { checkCode, checkLimits, type Load } from './code.ts';
import { cannotClone } from './errors.ts';
import { ignore, isObject } from './platform.ts';
import { addressTo, takeProps, type EntrypointOptions } from './props.ts';
import { Kind, Operation, type Limits } from './protocol.ts';
import { BrokeredRemote } from './remotes.ts';
import type { Request, Session } from './session.ts';
import { makeService } from './stubs.ts';

/** How long, and how many, failed callbacks are remembered. */
const FAILURE_MS = 60_000;
const MAX_FAILURES = 1024;

function throwAsError(thrown: unknown): never {
  throw isObject(thrown) ? (thrown as Error) : new Error(String(thrown));
}

/** A worker that the broker has, or will have once its code has come. */
class Loaded {
  /** 0 until it has been sent. */
  number = 0;
  sent: Promise<void> | undefined;
  #isEvicted = false;
  #failedAt: number | undefined;

  constructor(
    readonly session: Session,
    readonly onEvicted: () => void = ignore,
  ) {}

  send({ message, start, settings }: Load): void {
    const { session } = this;
    const number = (this.number = ++session.lastWorker);
    const head = [session.referencesOf(message), 0, 0, start, settings];
    session.platform.send(Kind.Load, 0, 0, number, head, message.bytes);
    session.evictions.set(number, () => {
      session.evictions.delete(number);
      session.platform.send(Kind.Unload, 0, 0, number);
      this.#isEvicted = true;
      this.onEvicted();
    });
  }

  fail(): void {
    this.#failedAt = Date.now();
  }

  isUsableIn(session: Session): boolean {
    const hasExpired = this.#failedAt !== undefined && Date.now() - this.#failedAt > FAILURE_MS;
    return session === this.session && !this.#isEvicted && !hasExpired;
  }
}

class EntrypointRemote extends BrokeredRemote {
  readonly isService = true;

  constructor(
    readonly worker: Worker,
    readonly entry: string,
    readonly props: unknown,
    readonly limits: Limits | undefined,
  ) {
    super();
  }

  get session(): Session {
    return this.worker.session();
  }

  reference(): never {
    throw cannotClone("A loaded worker's entrypoint cannot be given to another worker.");
  }

  ask<Result>(request: Request<Result>): Promise<Result> {
    const loaded = this.worker.loaded();
    const { session, number, sent } = loaded;
    addressTo(request, this.entry, this.props);
    if (number) return session.ask(Kind.Invoke, number, request, this.limits);
    // The caller may change its arguments before they are sent.
    if (request.operation !== Operation.Fetch)
      request.payload = JSON.parse(JSON.stringify(request.payload)) as object;
    request.message.snapshot();
    const scope = session.requireScope('A call to another worker');
    return sent!.then(() => session.ask(Kind.Invoke, loaded.number, request, this.limits, scope));
  }
}

/** What a stub stands for, through any number of evictions. */
class Worker {
  #loaded: Loaded;

  constructor(
    readonly session: () => Session,
    readonly load: () => Loaded,
  ) {
    this.#loaded = load();
  }

  loaded(): Loaded {
    if (!this.#loaded.isUsableIn(this.session())) this.#loaded = this.load();
    return this.#loaded;
  }
}

class WorkerStub {
  readonly #worker: Worker;

  constructor(worker: Worker) {
    this.#worker = worker;
  }

  getEntrypoint(name?: string | null, options?: EntrypointOptions | null): object {
    const worker = this.#worker;
    const props = takeProps(worker.session(), options);
    const entry = String(name ?? 'default');
    return makeService(new EntrypointRemote(worker, entry, props, checkLimits(options?.limits)));
  }

  getDurableObjectClass(): never {
    throw new Error('hutch does not support Durable Objects.');
  }
}

export class WorkerLoader {
  readonly #session: () => Session;
  readonly #cache = new Map<string, Loaded>();
  readonly #failures: [id: string, Loaded][] = [];

  /** The SDK's session changes whenever its program has had to be started again. */
  constructor(session: () => Session) {
    this.#session = session;
  }

  load(code: unknown): WorkerStub {
    const load = checkCode(this.#session(), code);
    return new WorkerStub(
      new Worker(this.#session, () => {
        const loaded = new Loaded(this.#session());
        loaded.send(load);
        return loaded;
      }),
    );
  }

  get(id: string | null | undefined, getCode: () => unknown): WorkerStub {
    if (typeof getCode !== 'function')
      throw new TypeError('get needs a function that gives the code.');
    const name = id === null || id === undefined ? undefined : String(id);
    return new WorkerStub(
      new Worker(this.#session, () => {
        const cached = name === undefined ? undefined : this.#cache.get(name);
        return cached?.isUsableIn(this.#session()) ? cached : this.#begin(name, getCode);
      }),
    );
  }

  #forget(name: string | undefined, loaded: Loaded): void {
    if (name !== undefined && this.#cache.get(name) === loaded) this.#cache.delete(name);
  }

  #begin(name: string | undefined, getCode: () => unknown): Loaded {
    const session = this.#session();
    const loaded: Loaded = new Loaded(session, () => this.#forget(name, loaded));
    if (name !== undefined) this.#cache.set(name, loaded);
    loaded.sent = Promise.resolve()
      .then(() => getCode())
      .then((code) => {
        const load = checkCode(session, code);
        load.settings.name = name?.slice(0, 64);
        loaded.send(load);
      }, throwAsError);
    const settled = loaded.sent.catch(() => {
      loaded.fail();
      if (name !== undefined && this.#failures.push([name, loaded]) > MAX_FAILURES)
        this.#forget(...this.#failures.shift()!);
    });
    // Other requests may come to wait for this load, so it must outlast the one that began it.
    session.scope?.waitUntil(settled);
    return loaded;
  }
}
