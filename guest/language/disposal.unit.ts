// Resources that are released in the reverse of their order: for `using`, and the two stacks.
import { defineHidden } from '../core/core.unit.ts';
import { defineInterface } from '../web/idl.ts';

type Release = () => unknown;
type Resource = Record<symbol, Release | undefined> | null | undefined;

export class SuppressedError extends Error {
  constructor(error: unknown, suppressed: unknown, message?: string) {
    super(message);
    defineHidden(this, 'error', error);
    defineHidden(this, 'suppressed', suppressed);
  }
}
defineHidden(SuppressedError.prototype, 'name', 'SuppressedError');

function checkFunction<Callback>(callback: Callback, what: string): Callback & Release {
  if (typeof callback === 'function') return callback as Callback & Release;
  throw new TypeError(`${what} is not a function`);
}

export class Resources {
  #releases: [release: Release, isAwaited: boolean][] = [];
  #failure: { thrown: unknown } | undefined;

  add(release: Release, isAwaited: boolean): void {
    this.#releases.push([release, isAwaited]);
  }

  use(resource: Resource, isAwaited = false): Resource {
    if (resource === null || resource === undefined) return resource;
    const asyncRelease = isAwaited ? resource[Symbol.asyncDispose] : undefined;
    const name = `Symbol(Symbol.${isAwaited ? 'asyncDispose' : 'dispose'})`;
    const release = checkFunction(asyncRelease ?? resource[Symbol.dispose], name);
    this.add(() => release.call(resource), Boolean(asyncRelease));
    return resource;
  }

  useAsync(resource: Resource): Resource {
    return this.use(resource, true);
  }

  /** Keeps what was thrown until all is released. */
  fail(thrown: unknown): void {
    const message = 'An error was suppressed during disposal';
    this.#failure = {
      thrown: this.#failure ? new SuppressedError(thrown, this.#failure.thrown, message) : thrown,
    };
  }

  close(): void {
    for (const [release] of this.#releases.reverse()) {
      try {
        release();
      } catch (thrown) {
        this.fail(thrown);
      }
    }
    if (this.#failure) throw this.#failure.thrown;
  }

  async closeAsync(): Promise<void> {
    for (const [release, isAwaited] of this.#releases.reverse()) {
      try {
        const released = release();
        if (isAwaited) await released;
      } catch (thrown) {
        this.fail(thrown);
      }
    }
    if (this.#failure) throw this.#failure.thrown;
  }
}

/** Ends a stack, and gives what it held. */
let takeResources: (stack: Stack) => Resources | undefined;

class Stack {
  #resources: Resources | undefined = new Resources();
  readonly #isAsync: boolean;

  static {
    takeResources = (stack) => {
      const resources = stack.#resources;
      stack.#resources = undefined;
      return resources;
    };
  }

  constructor(isAsync: boolean) {
    this.#isAsync = isAsync;
  }

  get #open(): Resources {
    if (this.#resources) return this.#resources;
    throw new ReferenceError('The stack has already been disposed');
  }

  get disposed(): boolean {
    return !this.#resources;
  }

  use(resource: Resource): Resource {
    return this.#open.use(resource, this.#isAsync);
  }

  adopt<Value>(value: Value, release: (value: Value) => unknown): Value {
    checkFunction(release, 'The callback');
    this.#open.add(() => release(value), this.#isAsync);
    return value;
  }

  defer(release: Release): void {
    this.#open.add(checkFunction(release, 'The callback'), this.#isAsync);
  }

  move(): Stack {
    const moved: Stack = this.#isAsync ? new AsyncDisposableStack() : new DisposableStack();
    moved.#resources = this.#open;
    this.#resources = undefined;
    return moved;
  }
}

export class DisposableStack extends Stack {
  constructor() {
    super(false);
  }

  dispose(): void {
    takeResources(this)?.close();
  }
}
defineHidden(DisposableStack.prototype, Symbol.dispose, DisposableStack.prototype.dispose);
defineInterface(DisposableStack, 'DisposableStack');

export class AsyncDisposableStack extends Stack {
  constructor() {
    super(true);
  }

  async disposeAsync(): Promise<void> {
    await takeResources(this)?.closeAsync();
  }
}
const { disposeAsync } = AsyncDisposableStack.prototype;
defineHidden(AsyncDisposableStack.prototype, Symbol.asyncDispose, disposeAsync);
defineInterface(AsyncDisposableStack, 'AsyncDisposableStack');
