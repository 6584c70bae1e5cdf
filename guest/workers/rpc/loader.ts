// The Worker Loader binding. The broker decides when to evict a worker, and this cache follows.
import { checkCode, checkLimits } from './code.ts';
import { cannotClone } from './errors.ts';
import { Loaded, type Cache } from './loaded.ts';
import type { Request } from './messages.ts';
import { addressTo, takeProps, type EntrypointOptions } from './props.ts';
import type { Limits } from './protocol.ts';
import { BrokeredRemote } from './remotes.ts';
import type { Session } from './session.ts';
import { makeService } from './stubs.ts';

/** Gives the worker behind a stub, and loads it again if it was evicted. */
type Locate = () => Loaded;

class EntrypointRemote extends BrokeredRemote {
  readonly isService = true;

  constructor(
    readonly locate: Locate,
    readonly entry: string,
    readonly props: unknown,
    readonly limits: Limits | undefined,
  ) {
    super();
  }

  get session(): Session {
    return this.locate().session;
  }

  reference(): never {
    throw cannotClone("A loaded worker's entrypoint cannot be given to another worker.");
  }

  ask<Result>(request: Request<Result>): Promise<Result> {
    addressTo(request, this.entry, this.props);
    return this.locate().ask(request, this.limits);
  }
}

class WorkerStub {
  readonly #locate: Locate;

  constructor(locate: Locate) {
    this.#locate = locate;
  }

  getEntrypoint(name?: string | null, options?: EntrypointOptions | null): object {
    const locate = this.#locate;
    const isBare = options === undefined || options === null;
    const props = isBare ? undefined : takeProps(locate().session, options);
    const limits = isBare ? undefined : checkLimits(options.limits);
    return makeService(new EntrypointRemote(locate, `${name ?? 'default'}`, props, limits));
  }

  getDurableObjectClass(): never {
    throw new Error('hutch does not support Durable Objects.');
  }
}

function makeStub(session: () => Session, load: (session: Session) => Loaded): WorkerStub {
  let loaded = load(session());
  return new WorkerStub(() => (loaded.isUsableIn(session()) ? loaded : (loaded = load(session()))));
}

export class WorkerLoader {
  readonly #session: () => Session;
  readonly #cache: Cache = { workers: new Map(), failures: [] };

  /** The SDK's session changes whenever its program has had to be started again. */
  constructor(session: () => Session) {
    this.#session = session;
  }

  load(code: unknown): WorkerStub {
    const load = checkCode(this.#session(), code);
    return makeStub(this.#session, (session) => {
      const loaded = new Loaded(session, this.#cache, undefined);
      loaded.send(load);
      return loaded;
    });
  }

  get(given: string | null | undefined, getCode: () => unknown): WorkerStub {
    if (typeof getCode !== 'function')
      throw new TypeError('get needs a function that gives the code.');
    const id = given === null || given === undefined ? undefined : `${given}`;
    const cache = this.#cache;
    return makeStub(this.#session, (session) => {
      const cached = id === undefined ? undefined : cache.workers.get(id);
      if (cached?.isUsableIn(session)) return cached;
      const loaded = new Loaded(session, cache, id);
      void loaded.sendFrom(getCode);
      return loaded;
    });
  }
}
