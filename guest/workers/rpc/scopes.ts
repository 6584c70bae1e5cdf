// A peer's invocations: which are under way, which one the code runs for, and when each ends.
import { frame_kind } from '../../../src/wire/numbers.ts';
import type { Platform } from './platform.ts';
import { HostScope, Scope, type ScopeOwner } from './scope.ts';

export class Scopes implements ScopeOwner {
  readonly #host: Scope | undefined;
  readonly #live = new Set<Scope>();
  readonly #ended = new Set<Scope>();
  #entered: Scope | undefined;
  #lastId = 0;
  #mustAnnounce = false;

  constructor(
    readonly platform: Platform,
    readonly cancelRequests: (scope: Scope) => void,
  ) {
    if (platform.isHost) this.#host = new HostScope(this, 0);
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
    return new Scope(this, (this.#lastId = id));
  }

  find(id: number): Scope | undefined {
    return [...this.#live].find((scope) => scope.id === id);
  }

  /** The broker bills the oldest invocation for CPU time, unless it is told of another. */
  enter(scope: Scope): void {
    if (scope === this.#entered || this.#host) return;
    this.#entered = scope;
    if (this.#live.size > 1 || scope.hasLeft || this.#mustAnnounce) {
      this.platform.send(frame_kind.FRAME_ENTER, 0, scope.id, 0);
    }
    this.#mustAnnounce = scope.hasLeft;
    // Frames queued for other invocations are sent now, in case this one never yields.
    this.platform.flush();
  }

  hold(scope: Scope): void {
    if (scope !== this.#host && scope.holds++ === 0) this.#live.add(scope);
  }

  release(scope: Scope): void {
    if (scope.holds > 0 && --scope.holds === 0) this.end(scope);
  }

  /** Ends the invocation, even if something still holds it. */
  end(scope: Scope): void {
    scope.holds = 0;
    this.#live.delete(scope);
    scope.outlivedBy = this.#lastId;
    if (scope.hasResources) this.#ended.add(scope);
    if (this.#ended.size > 0) this.#sweep();
    if (!scope.hasLeft) this.platform.send(frame_kind.FRAME_LEAVE, 0, scope.id, 0, scope.trace);
    scope.hasLeft = true;
  }

  /** Frees an ended invocation's resources once all that overlapped it have ended too. */
  #sweep(): void {
    const oldest = this.#host ? undefined : this.#live.values().next().value;
    for (const scope of this.#ended) {
      if (oldest && oldest.id <= scope.outlivedBy) return;
      this.#ended.delete(scope);
      if (scope.holds === 0) scope.releaseResources();
    }
  }
}
