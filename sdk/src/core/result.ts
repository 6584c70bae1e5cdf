/** Run results: from an engine's form to the caller's, and from that to a model's. */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import type { Wire } from './engine.ts';
import { describeThrown } from './errors.ts';
import { randomHex } from './json.ts';
import type { CallRecord, PendingCall, RunOutcome, RunResult } from './types.ts';
import { unpack } from './values.ts';

/** In place. An input that cannot be read stays as its tags: its call has failed for that reason. */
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

export interface ToolOutput {
  ok: boolean;
  result?: unknown;
  error?: string;
  /** Given with a failure, for `retryOf` or `resume`. */
  runId?: string;
  /** The functions that had been called by then, with success or with no answer. */
  calls?: { fn: string; outcome: 'succeeded' | 'unknown' }[];
  logs?: string[];
  /** Work that the program started and that did not finish. */
  dropped?: string[];
  /** Texts that tools sent beside their data, and that the program did not read. */
  unread?: string[];
}

function describeFailure(result: Exclude<RunResult, { status: 'ok' }>): string {
  if (result.status === 'pending') {
    const names = new Set(result.pending.map((call) => call.fn));
    return `The run waits for a person to approve ${[...names].join(', ')}. Do not run it again.`;
  }
  const { name, message, line } = result.error;
  return `${name}: ${message}${line ? ` (line ${line})` : ''}`;
}

/** Enough of a block for a model to see whether it should read `$content`. */
const UNREAD_CHARS = 2000;

function describeUnread({ fn, content }: { fn: string; content: unknown[] }): string[] {
  return content.map((block) => {
    const { type, text, resource } = Object(block);
    const whole = String(text ?? resource?.text ?? `[${type}]`);
    const shown = whole.length > UNREAD_CHARS ? `${whole.slice(0, UNREAD_CHARS)}…` : whole;
    return `${fn} ($content): ${shown}`.replace(/\p{Surrogate}/gu, '\uFFFD');
  });
}

/** What a model needs of a run result. */
export function toToolOutput(result: RunResult): ToolOutput {
  const output: ToolOutput =
    result.status === 'ok'
      ? { ok: true, result: result.value }
      : { ok: false, error: describeFailure(result), runId: result.runId };
  const made = output.ok ? [] : result.calls.filter((call) => call.ok || call.unfinished);
  if (made.length) {
    output.calls = made.map(({ fn, ok }) => ({ fn, outcome: ok ? 'succeeded' : 'unknown' }));
  }
  if (result.logs.length) {
    output.logs = result.logs.map(({ level, text }) =>
      level === 'log' ? text : `[${level}] ${text}`,
    );
  }
  if (result.dropped) output.dropped = result.dropped;
  if (result.unread) output.unread = result.unread.flatMap(describeUnread);
  return output;
}
