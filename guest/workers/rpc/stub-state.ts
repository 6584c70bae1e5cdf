// The hidden state of a stub, and how to tell a stub from other values. stubs.ts makes the stubs.
import type { Connection, Target } from './messages.ts';
import { isObject } from './platform.ts';
import type { Import } from './scope.ts';

export interface Remote {
  readonly isService?: boolean;
  /** Calls what is at the path; or without `args`, reads it. Never throws. */
  call(path: string[], args?: unknown[]): Promise<unknown>;
  /** The remote's reference for a message. Throws if it cannot be sent. */
  reference?(session: Connection): Import | Target;
  dup?(): Remote;
  dispose?(): void;
}

export const enum Role {
  Stub,
  Service,
  /** A property of a stub or of a result, or a result itself: it can be awaited, or gone into. */
  Path,
}

export interface State {
  role: Role;
  remote: Remote;
  path: string[];
  /** What it settles to, once that has been asked for. */
  value?: Promise<unknown>;
  /** For `ctx.exports.Name`, which can be called. */
  bind?(options: unknown): object;
}

export const STATE = Symbol('state');
export type Holder = { [STATE]: State };

/** Instances cross RPC by reference, and show only what their class declares. */
export class RpcTarget {}

export const stateOf = (value: object): Readonly<State> | undefined => (value as Holder)[STATE];

export function disposeOf(value: unknown): void {
  if (isObject(value)) (value as Partial<Disposable>)[Symbol.dispose]?.();
}
