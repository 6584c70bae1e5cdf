/** Run results: from an engine's form to the caller's. */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import type { Wire } from './engine.ts';
import { describeThrown } from './errors.ts';
import { randomHex } from './json.ts';
import type { CallRecord, PendingCall, RunOutcome, RunResult } from './types.ts';
import { unpack } from './values.ts';

/** Decodes a call's input in place. One that cannot be decoded keeps its tags, and its call fails. */
export function unpackCall<T extends CallRecord | PendingCall>(
  call: Wire<T>,
  hooks: CloneHooks,
): T {
  if (!('tagged' in call)) return call;
  try {
    call.input = unpack(call.input, call.tagged, hooks);
    delete call.tagged;
  } catch {
    call.tagged = true;
  }
  return call;
}

export function unpackResult(result: Wire<RunResult>, hooks: CloneHooks): RunResult {
  for (const call of result.calls) unpackCall(call, hooks);
  if (result.status === 'pending') for (const call of result.pending) unpackCall(call, hooks);
  if (result.status !== 'ok' || !result.tagged) return result;

  const { runId, logs, calls, stats, dropped, unread } = result;
  const rest = { logs, calls, stats, ...(dropped && { dropped }), ...(unread && { unread }) };
  try {
    return { runId, status: 'ok', value: unpack(result.value, true, hooks), ...rest };
  } catch (thrown) {
    const error = { name: 'CloneError', message: describeThrown(thrown).message };
    return { runId, status: 'error', error, ...rest };
  }
}

/** The result of a run that no engine reported on. */
export function localResult(outcome: RunOutcome, runId = randomHex(10)): RunResult {
  const stats = { ms: 0, cpuMs: 0, memoryBytes: 0, opsUsed: 0, logsDropped: 0 };
  return { runId, ...outcome, logs: [], calls: [], stats };
}
