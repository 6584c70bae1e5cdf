// One invocation, and the handles and timers that end with it.
import type { Session } from './session.ts';
import { Kind } from './protocol.ts';

/** A handle in this peer's table, which the broker keeps. */
export class Import {
  #users = 1;

  /** Without a scope it is a binding, which lasts as long as the worker. */
  constructor(
    readonly session: Session,
    readonly handle: number,
    readonly scope: Scope | undefined,
  ) {
    scope?.adopt(this);
  }

  get isLive(): boolean {
    return this.#users > 0;
  }

  retain(): this {
    this.#users++;
    return this;
  }

  release(): void {
    if (this.scope && this.#users > 0 && --this.#users === 0) this.#giveUp();
  }

  revoke(): void {
    if (this.#users > 0) this.#giveUp();
  }

  #giveUp(): void {
    this.#users = 0;
    this.scope?.forget(this);
    this.session.platform.send(Kind.Release, 0, 0, this.handle);
  }
}

/** One invocation. It ends once nothing holds it: a request, `waitUntil`, or a stub it returned. */
export class Scope {
  holds = 0;
  /** The broker has been told that it is over. A call to one of its exports may still wake it. */
  hasLeft = false;
  /** Set by whoever serves it: what its tails are told. */
  trace: { outcome: string } | undefined;
  /** Once it has ended: the last invocation that had begun by then. */
  outlivedBy = 0;
  imports: Set<Import> | undefined;
  /** How many of its requests are unanswered. */
  requests = 0;
  timers: Set<unknown> | undefined;

  constructor(
    readonly session: Session,
    readonly id: number,
  ) {}

  adopt(imported: Import): void {
    (this.imports ??= new Set()).add(imported);
  }

  forget(imported: Import): void {
    this.imports?.delete(imported);
  }

  waitUntil(promise: unknown): void {
    this.session.scopes.hold(this);
    Promise.resolve(promise)
      .catch(this.session.platform.report)
      .finally(() => this.session.scopes.release(this));
  }

  get hasLeftovers(): boolean {
    return Boolean(this.requests || this.imports?.size || this.timers?.size);
  }

  dropLeftovers(): void {
    if (this.requests > 0) this.session.cancelAll(this);
    this.imports?.forEach((imported) => imported.revoke());
    this.timers?.forEach((timer) => this.session.platform.clearTimer(timer));
    this.timers = undefined;
  }
}

/** The host's own code runs outside of any invocation, so what it drops is left to the collector. */
export class HostScope extends Scope {
  readonly #collected = new FinalizationRegistry<number>((handle) =>
    this.session.platform.send(Kind.Release, 0, 0, handle),
  );

  override adopt(imported: Import): void {
    this.#collected.register(imported, imported.handle, imported);
  }

  override forget(imported: Import): void {
    this.#collected.unregister(imported);
  }

  override waitUntil(): void {}
}
