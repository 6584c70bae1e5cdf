// One invocation, and the handles and timers that end with it.
import { frame_kind } from '../../../src/wire/numbers.ts';
import type { Platform } from './platform.ts';

/** What a scope needs from the set of scopes that it belongs to. */
export interface ScopeOwner {
  readonly platform: Platform;
  hold(scope: Scope): void;
  release(scope: Scope): void;
  cancelRequests(scope: Scope): void;
}

/** A handle in this peer's table, which the broker keeps. */
export class Import {
  #users = 1;

  /** Without a scope it is a binding, which lasts as long as the worker. */
  constructor(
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
    if (this.scope && this.#users > 0 && --this.#users === 0) this.#sendRelease();
  }

  revoke(): void {
    if (this.#users > 0) this.#sendRelease();
  }

  #sendRelease(): void {
    this.#users = 0;
    this.scope?.forget(this);
    this.scope?.owner.platform.send(frame_kind.FRAME_RELEASE, 0, 0, this.handle);
  }
}

/** One invocation. It ends once nothing holds it: a request, `waitUntil`, or a stub it returned. */
export class Scope {
  holds = 0;
  /** The broker was told that the invocation ended. A call to an export may still resume it. */
  hasLeft = false;
  /** The trace event for the worker's tails, set by the entrypoint that serves the invocation. */
  trace: { outcome: string } | undefined;
  /** The id of the newest invocation at the time when this one ended. */
  outlivedBy = 0;
  imports: Set<Import> | undefined;
  /** How many of its requests are unanswered. */
  requests = 0;
  timers: Set<unknown> | undefined;

  constructor(
    readonly owner: ScopeOwner,
    readonly id: number,
  ) {}

  adopt(imported: Import): void {
    (this.imports ??= new Set()).add(imported);
  }

  forget(imported: Import): void {
    this.imports?.delete(imported);
  }

  waitUntil(promise: unknown): void {
    this.owner.hold(this);
    Promise.resolve(promise)
      .catch(this.owner.platform.report)
      .finally(() => this.owner.release(this));
  }

  get hasResources(): boolean {
    return Boolean(this.requests || this.imports?.size || this.timers?.size);
  }

  releaseResources(): void {
    if (this.requests > 0) this.owner.cancelRequests(this);
    this.imports?.forEach((imported) => imported.revoke());
    this.timers?.forEach((timer) => this.owner.platform.clearTimer(timer));
    this.timers = undefined;
  }
}

/** The host's own code runs outside any invocation, so the collector frees what it drops. */
export class HostScope extends Scope {
  readonly #collected = new FinalizationRegistry<number>((handle) =>
    this.owner.platform.send(frame_kind.FRAME_RELEASE, 0, 0, handle),
  );

  override adopt(imported: Import): void {
    this.#collected.register(imported, imported.handle, imported);
  }

  override forget(imported: Import): void {
    this.#collected.unregister(imported);
  }

  override waitUntil(): void {}
}
