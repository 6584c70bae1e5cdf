// Messages between peers: a payload, with the object references and the bytes that go with it.
import type { frame_kind, rpc_operation } from '../../../src/wire/numbers.ts';
import type { Features } from './features.ts';
import type { Platform, Signal } from './platform.ts';
import type { Extent, Packed } from './protocol.ts';
import type { Import, Scope } from './scope.ts';

/** What a value may hold: all that RPC takes; only service stubs, as in an env; or no stubs. */
export type Purpose = 'rpc' | 'bindings' | 'data';

/** Turns values into payloads and back. Stubs get it from here, since the codec imports them. */
export interface Codec {
  pack(out: Outgoing, value: unknown, purpose: Purpose): Packed;
  unpack(from: Incoming, packed: Packed): unknown;
}

export interface Request<Result> {
  operation: rpc_operation;
  message: Outgoing;
  payload: object;
  read(answer: Incoming): Result;
  signal?: Signal;
}

/** What messages and stubs need from their session. session.ts implements it. */
export interface Connection {
  readonly platform: Platform;
  readonly features: Features;
  readonly codec: Codec;
  ask<Result>(kind: frame_kind, target: number, request: Request<Result>): Promise<Result>;
}

/** Where a request goes. */
export interface Address {
  readonly session: Connection;
  ask<Result>(request: Request<Result>): Promise<Result>;
}

/** Something of ours that others may hold a stub for. */
export interface Target {
  /** Each call to a service begins an invocation. Other targets stay in the one that sent them. */
  isService?: boolean;
  /** Gives the payload of the answer. */
  serve(operation: rpc_operation, request: Incoming, answer: Outgoing): Promise<object>;
  /** Called when no peer holds a stub for the target any more. */
  release?(): void;
}

export function disposeStubs({ stubs }: Outgoing | Incoming): void {
  for (let i = 0; i < stubs.length; i++) stubs[i][Symbol.dispose]();
}

export class Outgoing {
  readonly references: (Import | Target)[] = [];
  /** The stubs that were put in it. */
  readonly stubs: Disposable[] = [];
  readonly #parts: Uint8Array[] = [];
  #size = 0;

  constructor(readonly session: Connection) {}

  /** Adds a reference, and returns its index. */
  refer(object: Import | Target): number {
    return this.references.push(object) - 1;
  }

  attach(bytes: Uint8Array): Extent {
    this.#parts.push(bytes);
    this.#size += bytes.length;
    return [this.#size - bytes.length, bytes.length];
  }

  get size(): number {
    return this.#size;
  }

  get bytes(): Uint8Array | undefined {
    return this.#parts.length > 1 ? this.snapshot() : this.#parts[0];
  }

  /** Copies the bytes, for a message that is sent later. */
  snapshot(): Uint8Array | undefined {
    if (this.#parts.length === 0) return undefined;
    const whole = new Uint8Array(this.#size);
    let at = 0;
    for (const part of this.#parts.splice(0)) {
      whole.set(part, at);
      at += part.length;
    }
    this.#parts.push(whole);
    return whole;
  }
}

/** A received message, which may come from a hostile worker. */
export class Incoming {
  /** The stubs that were taken out of it. */
  readonly stubs: Disposable[] = [];
  #bytesLeft: number;

  constructor(
    readonly session: Connection,
    readonly scope: Scope | undefined,
    readonly payload: unknown,
    readonly imports: (Import | undefined)[],
    readonly bytes: ArrayBuffer | undefined,
  ) {
    this.#bytesLeft = bytes?.byteLength ?? 0;
  }

  takeImport(index: unknown): Import {
    const imported = typeof index === 'number' ? this.imports[index] : undefined;
    if (!imported) throw new Error('An RPC message names a stub that it does not hold.');
    this.imports[index as number] = undefined;
    return imported;
  }

  /** No more can be taken than was sent, or a small message could fill the receiver's memory. */
  takeBytes([offset, size]: Extent): ArrayBuffer {
    const { bytes = new ArrayBuffer(0) } = this;
    const isWithin = offset >= 0 && size >= 0 && offset + size <= bytes.byteLength;
    if (!Number.isInteger(offset) || !Number.isInteger(size) || !isWithin || size > this.#bytesLeft)
      throw new Error('An RPC message names bytes that it does not hold.');
    this.#bytesLeft -= size;
    return size > 0 && size === bytes.byteLength ? bytes : bytes.slice(offset, offset + size);
  }

  /** Gives up the handles that the payload made no use of. */
  finish(): void {
    for (let i = 0; i < this.imports.length; i++) this.imports[i]?.release();
  }
}
