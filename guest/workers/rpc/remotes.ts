// What is behind a stub: a handle, an object of our own, or a result that has yet to come.
import { frame_kind, rpc_operation } from '../../../src/wire/numbers.ts';
import { defineHidden } from '../../values/tags.ts';
import { callAt, serveCall } from './dispatch.ts';
import {
  Outgoing,
  type Address,
  type Connection,
  type Incoming,
  type Request,
  type Target,
} from './messages.ts';
import { type Packed } from './protocol.ts';
import type { Import } from './scope.ts';
import { disposeOf, stateOf, type Remote } from './stub-state.ts';

const disposed = (): Error =>
  new Error('The stub has been disposed of, or the request that it came with has ended.');

function readResult(answer: Incoming): unknown {
  const value = answer.session.codec.unpack(answer, (answer.payload as { value: Packed }).value);
  if (typeof value === 'object' && value && !stateOf(value)) {
    const { stubs } = answer;
    defineHidden(value, Symbol.dispose as never, () => stubs.forEach(disposeOf));
  }
  return value;
}

/** A remote whose calls go through the broker. */
export abstract class BrokeredRemote implements Remote, Address {
  abstract readonly session: Connection;
  abstract readonly isService: boolean;
  abstract ask<Result>(request: Request<Result>): Promise<Result>;
  abstract reference(session: Connection): Import | Target;

  call(path: string[], args?: unknown[]): Promise<unknown> {
    try {
      const message = new Outgoing(this.session);
      const payload = args
        ? { path, args: message.session.codec.pack(message, args, 'rpc') }
        : { path };
      const operation = args ? rpc_operation.OPERATION_CALL : rpc_operation.OPERATION_GET;
      return this.ask({ operation, message, payload, read: readResult });
    } catch (thrown) {
      return Promise.reject(thrown as Error);
    }
  }
}

export class ImportRemote extends BrokeredRemote {
  #imported: Import | undefined;

  constructor(
    readonly session: Connection,
    imported: Import,
    readonly isService: boolean,
  ) {
    super();
    this.#imported = imported;
  }

  /** The remote for one of a message's references. */
  static take(from: Incoming, index: unknown, isService: boolean): ImportRemote {
    return new ImportRemote(from.session, from.takeImport(index), isService);
  }

  reference(session: Connection): Import {
    // Handles start again from 1 with each broker.
    if (!this.#imported?.isLive || session !== this.session) throw disposed();
    return this.#imported;
  }

  ask<Result>(request: Request<Result>): Promise<Result> {
    return this.session.ask(frame_kind.FRAME_REQUEST, this.reference(this.session).handle, request);
  }

  dup(): Remote {
    return new ImportRemote(this.session, this.reference(this.session).retain(), this.isService);
  }

  dispose(): void {
    if (!this.#imported?.scope) return;
    this.#imported.release();
    this.#imported = undefined;
  }
}

/** The object's own disposer runs once its last stub has gone, here or elsewhere. */
export class LocalRemote implements Remote {
  #shared: { object: object; stubs: number } | undefined;

  constructor(object: object) {
    this.#shared = { object, stubs: 1 };
  }

  get #live(): { object: object; stubs: number } {
    if (!this.#shared) throw disposed();
    return this.#shared;
  }

  async call(path: string[], args?: unknown[]): Promise<unknown> {
    return await callAt(this.#live.object, path, args);
  }

  dup(): LocalRemote {
    const copy = new LocalRemote(this.#live.object);
    (copy.#shared = this.#live).stubs++;
    return copy;
  }

  dispose(): void {
    const shared = this.#shared;
    this.#shared = undefined;
    if (shared && --shared.stubs === 0) disposeOf(shared.object);
  }

  reference(): Target {
    return this.dup().takeTarget();
  }

  /** Makes a target that takes over this remote's hold on the object. */
  takeTarget(): Target {
    const { object } = this.#live;
    return {
      serve: (operation, request, answer) =>
        serveCall(operation, request, answer, (path, args) => callAt(object, path, args)),
      release: () => this.dispose(),
    };
  }
}

/** A result that has yet to come. Calls on it are made once it has. */
export class PendingRemote implements Remote {
  constructor(readonly result: Promise<unknown>) {}

  async call(path: string[], args?: unknown[]): Promise<unknown> {
    return callAt(await this.result, path, args);
  }
}
