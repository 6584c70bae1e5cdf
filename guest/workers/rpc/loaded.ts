// A worker that has been sent to the broker, or whose code is still being fetched.
import { frame_kind, rpc_operation } from '../../../src/wire/numbers.ts';
import { checkCode, type Load } from './code.ts';
import type { Request } from './messages.ts';
import { isObject } from './platform.ts';
import { type Limits } from './protocol.ts';
import type { Session } from './session.ts';

/** How long, and how many, failed callbacks are remembered. */
const FAILURE_MS = 60_000;
const MAX_FAILURES = 1024;

/** A loader's workers, by id. */
export interface Cache {
  workers: Map<string, Loaded>;
  /** The oldest first. */
  failures: Loaded[];
}

export class Loaded {
  /** The worker's number at the broker; 0 until it has been sent there. */
  number = 0;
  isEvicted = false;
  failure: { error: Error; at: number } | undefined;
  /** The requests that wait for its code. */
  waiting: (() => void)[] = [];

  constructor(
    readonly session: Session,
    readonly cache: Cache,
    readonly id: string | undefined,
  ) {
    if (id !== undefined) cache.workers.set(id, this);
  }

  isUsableIn(session: Session): boolean {
    const hasExpired = this.failure && Date.now() - this.failure.at > FAILURE_MS;
    return session === this.session && !this.isEvicted && !hasExpired;
  }

  send({ message, start, settings }: Load): void {
    const { session } = this;
    this.number = ++session.lastWorker;
    settings.name = this.id?.slice(0, 64);
    const head = [session.referencesOf(message), 0, 0, start, settings];
    session.platform.send(frame_kind.FRAME_LOAD, 0, 0, this.number, head, message.bytes);
    session.workers.set(this.number, this);
  }

  async sendFrom(getCode: () => unknown): Promise<void> {
    const { session, waiting } = this;
    const scope = session.scopes.current;
    // Other requests may come to wait for this load, so it must outlast the one that began it.
    if (scope) session.scopes.hold(scope);
    try {
      // The callback runs only once `get` has returned.
      await (undefined as unknown);
      const code = getCode() as Partial<Promise<unknown>> | undefined;
      this.send(checkCode(session, code?.then ? await (code as Promise<unknown>) : code));
    } catch (thrown) {
      this.fail(isObject(thrown) ? (thrown as Error) : new Error(String(thrown)));
    }
    for (let i = 0; i < waiting.length; i++) waiting[i]();
    waiting.length = 0;
    if (scope) session.scopes.release(scope);
  }

  ask<Result>(request: Request<Result>, limits: Limits | undefined): Promise<Result> {
    const { session } = this;
    const scope = session.scopes.require('A call to another worker');
    if (!this.number && !this.failure) {
      // The caller may change its arguments before they are sent.
      if (request.operation !== rpc_operation.OPERATION_FETCH)
        request.payload = JSON.parse(JSON.stringify(request.payload)) as object;
      request.message.snapshot();
    }
    return new Promise((resolve, reject) => {
      const pending = { scope, request, resolve, reject };
      const send = (): void =>
        this.failure
          ? reject(this.failure.error)
          : session.send(frame_kind.FRAME_INVOKE, this.number, pending, limits);
      if (this.number || this.failure) send();
      else this.waiting.push(send);
    });
  }

  evict(): void {
    this.session.workers.delete(this.number);
    this.session.platform.send(frame_kind.FRAME_UNLOAD, 0, 0, this.number);
    this.isEvicted = true;
    this.forget();
  }

  fail(error: Error): void {
    const { failures } = this.cache;
    this.failure = { error, at: Date.now() };
    if (this.id !== undefined && failures.push(this) > MAX_FAILURES) failures.shift()!.forget();
  }

  forget(): void {
    const { id, cache } = this;
    if (id !== undefined && cache.workers.get(id) === this) cache.workers.delete(id);
  }
}
