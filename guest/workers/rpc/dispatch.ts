// Finds and calls what an RPC path names. The path comes from another worker, which may be hostile.
import { rpc_operation } from '../../../src/wire/numbers.ts';
import type { Incoming, Outgoing } from './messages.ts';
import { isObject } from './platform.ts';
import { type CallPayload } from './protocol.ts';
import { RpcTarget, stateOf } from './stub-state.ts';

type Fields = Record<string, unknown>;

/** What the classes of `cloudflare:workers` share: like an RpcTarget, but not sent by reference. */
export class Entrypoint {}

const lacks = (name: string): Error =>
  new TypeError(`The RPC receiver does not implement the method ${JSON.stringify(name)}.`);

const isInstance = (holder: object): boolean =>
  holder instanceof RpcTarget || holder instanceof Entrypoint;

function memberOf(holder: unknown, name: string): unknown {
  if (!isObject(holder)) throw lacks(name);
  const isOwn = Object.hasOwn(holder, name);
  let isVisible: boolean;
  if (isInstance(holder)) {
    isVisible = !isOwn && name in holder && !(name in Object.prototype);
  } else if (typeof holder === 'function') {
    // Not `prototype`, `caller` and the like.
    isVisible = Object.prototype.propertyIsEnumerable.call(holder, name);
  } else {
    isVisible =
      isOwn && (Object.getPrototypeOf(holder) === Object.prototype || Array.isArray(holder));
  }
  if (!isVisible) throw lacks(name);
  return (holder as Fields)[name];
}

/** Calls what is at the path; or without `args`, reads it. */
export function callAt(root: unknown, path: string[], args?: unknown[]): unknown {
  let holder: unknown;
  let value = root;
  for (let step = 0; ; step++) {
    const state = isObject(value) ? stateOf(value) : undefined;
    if (state && (args || step < path.length)) {
      return state.remote.call([...state.path, ...path.slice(step)], args);
    }
    if (step === path.length) break;
    holder = value;
    value = memberOf(holder, path[step]);
  }
  if (typeof value !== 'function') {
    if (args) throw new TypeError(`${JSON.stringify(path.join('.'))} is not a function.`);
    return value;
  }
  if (args) return Reflect.apply(value, holder, args);
  const isMethod = isObject(holder) && isInstance(holder) && !stateOf(value);
  return isMethod ? value.bind(holder) : value;
}

export async function serveCall(
  operation: rpc_operation,
  request: Incoming,
  answer: Outgoing,
  call: (path: string[], args?: unknown[]) => unknown,
): Promise<object> {
  const { path, args: packed } = request.payload as CallPayload;
  const { codec } = request.session;
  const args =
    operation === rpc_operation.OPERATION_CALL && packed
      ? codec.unpack(request, packed)
      : undefined;
  const isPath = Array.isArray(path) && path.every((name) => typeof name === 'string');
  if (!isPath || (operation !== rpc_operation.OPERATION_GET && !Array.isArray(args)))
    throw new TypeError('The RPC receiver does not take this kind of request.');

  const value = await call(path, args as unknown[] | undefined);
  const payload = { value: codec.pack(answer, value, 'rpc') };
  // The stubs in what is returned are given away, but those in what is read stay their owner's.
  if (!args) answer.stubs.length = 0;
  return payload;
}
