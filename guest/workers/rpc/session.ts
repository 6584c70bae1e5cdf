// One peer's side of the broker: the requests that it has made, and those that it serves.
import { frame_flag, frame_kind } from '../../../src/wire/numbers.ts';
import { pack, unpack } from './codec.ts';
import { packFailure, unpackFailure } from './errors.ts';
import type { Features } from './features.ts';
import {
  disposeStubs,
  Incoming,
  Outgoing,
  type Connection,
  type Request,
  type Target,
} from './messages.ts';
import type { Platform } from './platform.ts';
import { type Message, type RpcFrame } from './protocol.ts';
import { Import, Scope } from './scope.ts';
import { Scopes } from './scopes.ts';

interface PendingRequest {
  scope: Scope;
  request: Request<unknown>;
  resolve(result: unknown): void;
  reject(reason: unknown): void;
  onAbort?: () => void;
}

interface Export {
  target: Target;
  scope: Scope | undefined;
  /** The export was returned to a caller, so its invocation lasts while the caller holds it. */
  holdsScope: boolean;
}

const STALLED =
  "The worker's code hung: it waits for a promise that can never settle, so it cannot answer.";

export class Session implements Connection {
  readonly codec = { pack, unpack };
  /** Serves requests to the worker's entrypoints. */
  entrypoints: Target | undefined;
  /** The workers that this peer has loaded, by their numbers. */
  readonly workers = new Map<number, { evict(): void }>();
  lastWorker = 0;
  readonly scopes: Scopes;

  readonly #pending = new Map<number, PendingRequest>();
  readonly #serving = new Map<number, Scope>();
  readonly #exports = new Map<number, Export>();
  #lastId = 0;

  constructor(
    readonly platform: Platform,
    public features: Features,
  ) {
    this.scopes = new Scopes(platform, (scope) => this.#cancelAll(scope));
  }

  get isWaiting(): boolean {
    return this.#pending.size > 0;
  }

  #nextId(): number {
    return (this.#lastId = (this.#lastId % 0x7fffffff) + 1);
  }

  #export(target: Target, scope: Scope | undefined, isAnswer: boolean): number {
    const id = this.#nextId();
    if (target.isService) {
      this.#exports.set(id, { target, scope: undefined, holdsScope: false });
      return -2 * id - 1;
    }
    this.#exports.set(id, { target, scope, holdsScope: isAnswer });
    if (isAnswer) this.scopes.hold(scope!);
    return -2 * id;
  }

  /** The references of a message that is about to be sent. */
  referencesOf({ references }: Outgoing, scope?: Scope, isAnswer = false): number[] {
    return references.length === 0
      ? []
      : references.map((object) =>
          object instanceof Import ? object.handle : this.#export(object, scope, isAnswer),
        );
  }

  /** `target` is a handle, or with `frame_kind.FRAME_INVOKE` a worker's number. */
  ask<Result>(kind: frame_kind, target: number, request: Request<Result>): Promise<Result> {
    const scope = this.scopes.require('A call to another worker');
    return new Promise((resolve, reject) =>
      this.send(kind, target, { scope, request, resolve, reject }),
    );
  }

  /** Like `ask`, for a caller that has made the promise itself. Never throws. */
  send(kind: frame_kind, target: number, pending: PendingRequest, settings?: object): void {
    const { scope, request } = pending;
    const { message, signal, operation, payload } = request;
    if (signal?.aborted) return pending.reject(signal.reason);
    const id = this.#nextId();
    try {
      const head = [this.referencesOf(message, scope), scope.id, operation, payload, settings];
      this.#pending.set(id, pending);
      scope.requests++;
      this.platform.send(kind, 0, id, target, head, message.bytes);
      if (!this.features.keepsPassedStubs) disposeStubs(message);
    } catch (thrown) {
      this.cancel(id);
      return pending.reject(thrown);
    }
    signal?.addEventListener(
      'abort',
      (pending.onAbort = () => this.cancel(id)?.reject(signal.reason)),
    );
  }

  #takePending(id: number): PendingRequest | undefined {
    const pending = this.#pending.get(id);
    if (!pending) return undefined;
    this.#pending.delete(id);
    pending.scope.requests--;
    if (pending.onAbort) pending.request.signal!.removeEventListener('abort', pending.onAbort);
    return pending;
  }

  /** Cancels a request. Its promise is left unsettled, since nothing would catch a rejection. */
  cancel(id: number): PendingRequest | undefined {
    const pending = this.#takePending(id);
    if (pending) this.platform.send(frame_kind.FRAME_CANCEL, 0, id, 0);
    return pending;
  }

  #cancelAll(scope: Scope): void {
    for (const [id, pending] of this.#pending) if (pending.scope === scope) this.cancel(id);
  }

  /** Rejects every pending request, for when the broker has gone. */
  failAll(reason: Error): void {
    for (const id of [...this.#pending.keys()]) this.#takePending(id)?.reject(reason);
  }

  open(frame: RpcFrame, scope: Scope | undefined): Incoming {
    const message = frame.value as Message;
    const handles = message[0];
    const imports = handles.length === 0 ? [] : handles.map((handle) => new Import(handle, scope));
    return new Incoming(this, scope, message[3], imports, frame.bytes);
  }

  receive(frame: RpcFrame): void {
    switch (frame.kind as frame_kind) {
      case frame_kind.FRAME_REQUEST:
        return void this.#serve(frame);
      case frame_kind.FRAME_ANSWER:
        return this.#onAnswer(frame);
      case frame_kind.FRAME_CANCEL:
        return this.#onCancel(frame.id);
      case frame_kind.FRAME_RELEASE:
        return this.#onRelease(frame.target);
      case frame_kind.FRAME_UNLOAD:
        return this.workers.get(frame.target)?.evict();
      case frame_kind.FRAME_EXPIRE:
        return this.#onExpire(frame.id);
    }
  }

  #onAnswer(frame: RpcFrame): void {
    const pending = this.#takePending(frame.id);
    if (!pending) return this.open(frame, new Scope(this.scopes, 0)).finish();
    if (pending.scope.holds > 0) this.scopes.enter(pending.scope);
    const answer = this.open(frame, pending.scope);
    try {
      if (frame.flags & frame_flag.FRAME_IS_ERROR) pending.reject(unpackFailure(answer));
      else pending.resolve(pending.request.read(answer));
    } catch (malformed) {
      pending.reject(malformed);
    }
    answer.finish();
  }

  async #serve(frame: RpcFrame): Promise<void> {
    const { id } = frame;
    const { 1: invocation, 2: operation } = frame.value as Message;
    const exported = this.#exports.get(frame.target);
    const scope = exported?.scope ?? this.scopes.begin(invocation);
    this.#serving.set(id, scope);
    this.scopes.hold(scope);
    this.scopes.enter(scope);
    const request = this.open(frame, scope);
    const answer = new Outgoing(this);
    try {
      const target = frame.target === 0 ? this.entrypoints! : exported!.target;
      this.#answer(id, 0, answer, await target.serve(operation, request, answer));
    } catch (thrown) {
      this.#fail(id, thrown);
    }
    disposeStubs(answer);
    disposeStubs(request);
    request.finish();
    if (this.#serving.delete(id)) this.scopes.release(scope);
  }

  #answer(id: number, flags: number, answer: Outgoing, payload: object): void {
    const scope = this.#serving.get(id);
    if (scope) {
      const head = [this.referencesOf(answer, scope, true), scope.id, 0, payload];
      this.platform.send(frame_kind.FRAME_ANSWER, flags, id, 0, head, answer.bytes);
    } else {
      for (const object of answer.references) if (!(object instanceof Import)) object.release?.();
    }
  }

  #fail(id: number, thrown: unknown): void {
    const [message, failure] = packFailure(this, thrown);
    this.#answer(id, frame_flag.FRAME_IS_ERROR, message, { ...failure, isThrown: true });
  }

  #onCancel(id: number): void {
    const scope = this.#serving.get(id);
    if (!scope) return;
    if (scope.trace && scope.holds === 1) scope.trace.outcome = 'canceled';
    this.#serving.delete(id);
    this.scopes.release(scope);
  }

  #onRelease(id: number): void {
    const exported = this.#exports.get(id);
    if (!exported) return;
    this.#exports.delete(id);
    const { target, scope, holdsScope } = exported;
    if (scope?.holds) this.scopes.enter(scope);
    try {
      target.release?.();
    } catch (thrown) {
      this.platform.report(thrown);
    }
    if (holdsScope) this.scopes.release(scope!);
  }

  #onExpire(invocation: number): void {
    const scope = this.scopes.find(invocation);
    if (!scope) return;
    for (const [id, served] of this.#serving) {
      if (served !== scope) continue;
      if (scope.trace) scope.trace.outcome = 'exception';
      this.#fail(id, new Error(STALLED));
      this.#serving.delete(id);
    }
    this.scopes.end(scope);
  }
}
