// A peer's invocations: which are under way, which one the code runs for, and when each ends.
import type { Platform } from './platform.ts';
import { Kind } from './protocol.ts';
import { HostScope, Scope } from './scope.ts';
import type { Session } from './session.ts';

export class Scopes {
  readonly #session: Session;
  readonly #platform: Platform;
  readonly #host: Scope | undefined;
  readonly #live = new Set<Scope>();
  readonly #ended = new Set<Scope>();
  #entered: Scope | undefined;
  #lastId = 0;
  #mustAnnounce = false;

  constructor(session: Session) {
    this.#session = session;
    this.#platform = session.platform;
    if (session.platform.isHost) this.#host = new HostScope(session, 0);
  }

  /**
   * The invocation that the code now running is taken to belong to: the one that the turn began
   * with. A promise that one invocation settles for another blurs that, hence `#sweep`.
   */
  get current(): Scope | undefined {
    if (this.#host) return this.#host;
    return this.#entered?.holds ? this.#entered : this.#live.values().next().value;
  }

  require(what: string): Scope {
    const scope = this.current;
    if (scope) return scope;
    throw new Error(`${what} is allowed only while a request is handled, not in global scope.`);
  }

  begin(id: number): Scope {
    return new Scope(this.#session, (this.#lastId = id));
  }

  find(id: number): Scope | undefined {
    return [...this.#live].find((scope) => scope.id === id);
  }

  /** The broker bills the oldest invocation for CPU time, unless it is told of another. */
  enter(scope: Scope): void {
    if (scope === this.#entered || this.#host) return;
    this.#entered = scope;
    if (this.#live.size > 1 || scope.hasLeft || this.#mustAnnounce) {
      this.#platform.send(Kind.Enter, 0, scope.id, 0);
    }
    this.#mustAnnounce = scope.hasLeft;
    // What was done for others must leave now, in case this one never yields.
    this.#platform.flush();
  }

  hold(scope: Scope): void {
    if (scope !== this.#host && scope.holds++ === 0) this.#live.add(scope);
  }

  release(scope: Scope): void {
    if (scope.holds > 0 && --scope.holds === 0) this.end(scope);
  }

  /** Whatever holds it. */
  end(scope: Scope): void {
    scope.holds = 0;
    this.#live.delete(scope);
    scope.outlivedBy = this.#lastId;
    if (scope.hasLeftovers) this.#ended.add(scope);
    if (this.#ended.size > 0) this.#sweep();
    if (!scope.hasLeft) this.#platform.send(Kind.Leave, 0, scope.id, 0, scope.trace);
    scope.hasLeft = true;
  }

  /** What an invocation left behind may be in use by any that ran beside it, so it waits for those. */
  #sweep(): void {
    const oldest = this.#host ? undefined : this.#live.values().next().value;
    for (const scope of this.#ended) {
      if (oldest && oldest.id <= scope.outlivedBy) return;
      this.#ended.delete(scope);
      if (scope.holds === 0) scope.dropLeftovers();
    }
  }
}
