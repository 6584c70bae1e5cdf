/** A run result, reduced to the JSON that a model needs. */
import { toPlain } from '../../../guest/values/plain.ts';
import { describeThrown } from './errors.ts';
import type { CallRecord, RunResult } from './types.ts';

export interface ToolOutput {
  ok: boolean;
  result?: unknown;
  error?: string;
  /** What the model should do next. */
  advice?: string;
  /** Given with a failure that `retryOf` or `resume` can continue. */
  runId?: string;
  /** With a failure, the calls that had been made. With a success, only the replayed ones. */
  calls?: { fn: string; outcome: 'succeeded' | 'replayed' | 'unknown' }[];
  logs?: string[];
  /** Work that the program started and that did not finish. */
  dropped?: string[];
  /** Texts that tools sent beside their data, and that the program did not read. */
  unread?: string[];
}

export interface ToolOutputOptions {
  /** The most of a result, of an error and of the logs that the model is shown. 24,000 by default. */
  maxChars?: number;
}

type Failed = Exclude<RunResult, { status: 'ok' }>;

/** Enough of a block for a model to see whether it should read `$content`. */
const UNREAD_CHARS = 2000;
/** A small value whose parts are shared can unfold into any amount of JSON. */
const MAX_UNFOLDED_CHARS = 64 * 2 ** 20;
const CHARS_PER_ITEM = 8;

function cut(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text.toWellFormed();
  const start = text.slice(0, maxChars).replace(/[\ud800-\udbff]$/, '');
  return `${start.toWellFormed()}\n[cut from ${text.length} characters: return less]`;
}

/** By the rules of docs/values.md for a value that leaves as JSON. Throws at a cycle. */
function toJsonText(value: unknown): string {
  let chars = 0;
  function replace(this: Record<string, unknown>, key: string): unknown {
    const original = this[key];
    const item = typeof original === 'object' && original !== null ? toPlain(original) : original;
    chars += CHARS_PER_ITEM + key.length + (typeof item === 'string' ? item.length : 0);
    if (chars > MAX_UNFOLDED_CHARS) throw new RangeError('it is too large');
    if (typeof item !== 'bigint') return item;
    // Frameworks send the output on with JSON.stringify, which refuses a BigInt.
    return Number.isSafeInteger(Number(item)) ? Number(item) : String(item);
  }
  return JSON.stringify(value ?? null, replace);
}

function describeValue(value: unknown, maxChars: number): ToolOutput {
  try {
    const text = toJsonText(value);
    return { ok: true, result: text.length > maxChars ? cut(text, maxChars) : JSON.parse(text) };
  } catch (thrown) {
    const cause = describeThrown(thrown).message.split('\n')[0];
    return { ok: true, result: `[the program ended well, but its value is no JSON: ${cause}]` };
  }
}

function describeFailure(result: Failed, maxChars: number): ToolOutput {
  const { runId } = result;
  if (result.status === 'pending') {
    const names = [...new Set(result.pending.map((call) => call.fn))].join(', ');
    const error = `The run waits for a person to approve ${names}. Do not run it again.`;
    return { ok: false, error, runId };
  }
  const { name, message, line } = result.error;
  const error = cut(`${name}: ${message}${line ? ` (line ${line})` : ''}`, maxChars);
  if (name === 'RetryConflict') {
    const advice = 'Do not retry. Write a program for the rest of the work, without retryOf.';
    return { ok: false, error, advice };
  }
  if (result.status === 'aborted' || !result.calls.some(wasMade))
    return { ok: false, error, runId };
  const advice =
    'Either write a program for the rest of the work, or run the corrected program with this ' +
    'runId as retryOf: the calls that took effect are then not made again.';
  return { ok: false, error, advice, runId };
}

const wasMade = (call: CallRecord): boolean => call.ok || call.unfinished === true;
const wasReplayed = (call: CallRecord): boolean => call.ok && call.decision === 'replayed';

function describeCall(call: CallRecord): NonNullable<ToolOutput['calls']>[number] {
  const outcome = wasReplayed(call) ? 'replayed' : call.ok ? 'succeeded' : 'unknown';
  return { fn: call.fn, outcome };
}

function describeUnread({ fn, content }: { fn: string; content: unknown[] }): string[] {
  return content.map((block) => {
    const { type, text, resource } = Object(block);
    const whole = String(text ?? resource?.text ?? `[${type}]`);
    const shown = whole.length > UNREAD_CHARS ? `${whole.slice(0, UNREAD_CHARS)}…` : whole;
    return `${fn} ($content): ${shown}`.toWellFormed();
  });
}

function describeLogs({ logs }: RunResult, maxChars: number): string[] {
  const lines = logs.map(({ level, text }) => (level === 'log' ? text : `[${level}] ${text}`));
  const whole = lines.join('\n');
  return (whole.length > maxChars ? [whole] : lines).map((text) => cut(text, maxChars));
}

/** For a tool whose output has only logs: a line for each piece of dropped work or unread content. */
export function warningsOf({ dropped = [], unread = [] }: RunResult): string[] {
  return [
    ...dropped.map((work) => `[warn] Dropped when the run ended: ${work}`),
    ...unread.flatMap(describeUnread).map((text) => `[warn] Not read: ${text}`),
  ];
}

/** What a model needs of a run result. It is plain JSON, of a bounded size. */
export function toToolOutput(result: RunResult, options: ToolOutputOptions = {}): ToolOutput {
  const { maxChars = 24_000 } = options;
  const output =
    result.status === 'ok'
      ? describeValue(result.value, maxChars)
      : describeFailure(result, maxChars);
  const calls = result.calls.filter(output.ok ? wasReplayed : wasMade);
  if (calls.length) output.calls = calls.map(describeCall);
  if (result.logs.length) output.logs = describeLogs(result, maxChars);
  if (result.dropped) output.dropped = result.dropped;
  if (result.unread) output.unread = result.unread.flatMap(describeUnread);
  return output;
}
