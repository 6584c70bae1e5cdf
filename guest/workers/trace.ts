// Builds the trace event that a worker's tails get for each invocation.
import { rpc_operation } from '../../src/wire/numbers.ts';
import { host } from '../core/core.unit.ts';
import { pairsOf } from './rpc/platform.ts';
import { type CallPayload, type RequestPayload } from './rpc/protocol.ts';
import type { Scope } from './rpc/scope.ts';

export interface Trace {
  outcome: string;
  event: Record<string, unknown> | null;
  eventTimestamp: number;
  entrypoint?: string;
  scriptName: null;
  truncated: boolean;
  logs: { level: string; message: unknown[]; timestamp: number }[];
  exceptions: { name: string; message: string; timestamp: number }[];
}

const MAX_CHARS = 256 * 1024;
/** The size that each entry counts for, besides its text. */
const ENTRY_CHARS = 64;
const charsLeft = new WeakMap<Trace, number>();

const isSecret = (header: string): boolean => /auth|cookie|jwt|key|secret|token/.test(header);

function eventOf(operation: rpc_operation, payload: unknown): Trace['event'] {
  if (operation !== rpc_operation.OPERATION_FETCH)
    return { rpcMethod: (payload as CallPayload).path.join('.') };
  const { url, method, headers } = payload as RequestPayload;
  const shown = pairsOf(headers).map(([name, value]) => [
    name,
    isSecret(name) ? 'REDACTED' : value,
  ]);
  return { request: { url, method, headers: Object.fromEntries(shown) as object } };
}

export function beginTrace(
  scope: Scope,
  entry: string,
  operation: rpc_operation,
  payload: unknown,
): Trace {
  const trace: Trace = {
    outcome: 'ok',
    event: eventOf(operation, payload),
    eventTimestamp: Date.now(),
    entrypoint: entry === 'default' ? undefined : entry,
    scriptName: null,
    truncated: false,
    logs: [],
    exceptions: [],
  };
  charsLeft.set(trace, MAX_CHARS);
  return (scope.trace = trace);
}

function hasRoom(trace: Trace, chars: number): boolean {
  const left = charsLeft.get(trace)! - chars - ENTRY_CHARS;
  charsLeft.set(trace, left);
  trace.truncated = left < 0;
  return left >= 0;
}

function toJson(value: unknown): unknown {
  try {
    const isText =
      value instanceof Error ||
      value instanceof RegExp ||
      typeof value === 'function' ||
      typeof value === 'bigint';
    return isText ? String(value) : (host.throughJson(value) ?? null);
  } catch {
    return Object.prototype.toString.call(value);
  }
}

export function noteLog(scope: Scope | undefined, level: string, args: unknown[]): void {
  const trace = scope?.trace as Trace | undefined;
  if (!trace || trace.truncated) return;
  const message = args.map(toJson);
  const { length } = JSON.stringify(message, (_, value: unknown) =>
    typeof value === 'bigint' ? String(value) : value,
  );
  if (hasRoom(trace, length)) trace.logs.push({ level, message, timestamp: Date.now() });
}

export function noteException(scope: Scope | undefined, thrown: unknown): void {
  const trace = scope?.trace as Trace | undefined;
  if (!trace) return;
  const name = thrown instanceof Error ? String(thrown.name) : 'Error';
  const message = String(thrown instanceof Error ? thrown.message : toJson(thrown));
  if (hasRoom(trace, name.length + message.length))
    trace.exceptions.push({ name, message, timestamp: Date.now() });
}
