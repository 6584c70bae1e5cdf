/** The ways in which a run ends badly, in the words of src/run/run.c. */
import type { Caps, Limit, RunError, RunOutcome } from '../core/types.ts';
import { valueOf } from './json.ts';
import type { Json } from './messages.ts';

export type Failure = Extract<RunOutcome, { error: RunError }>;

const MAX_ERROR_CHARS = 40_000;
const LIMITS = {
  timeout: ['timeoutMs', 'The run took longer than', 'ms'],
  busy: ['busyMs', 'The code used the CPU for longer than', 'ms'],
  memory: ['memoryMb', "The calls' arguments needed more than", 'MiB of memory'],
  ops: ['maxOps', 'The code tried to make more than', 'calls'],
  input: ['maxInputBytes', 'The code, or an input, is larger than', 'bytes'],
  output: ['maxOutputBytes', "A call's result, or the value, is larger than", 'bytes'],
} as const;

export const limited = (limit: Limit, message: string): Failure => ({
  status: 'limit',
  limit,
  error: { name: 'SandboxLimit', message },
});

export function exceeded(limit: keyof typeof LIMITS, caps: Required<Caps>): Failure {
  const [cap, what, unit] = LIMITS[limit];
  return limited(limit, `${what} ${caps[cap]} ${unit} (${cap})`);
}

export const crashed = (why: string): Failure => limited('crash', `The Worker failed: ${why}`);

export const ABORTED: Failure = {
  status: 'aborted',
  error: { name: 'AbortError', message: 'The run was aborted' },
};

/** Takes from a Worker's report only what an error may have. Throws if it is not JSON. */
export function thrown(report: Json): Failure {
  const { name, message, stack, line, column } = Object(valueOf(report));
  const text = (field: unknown): string =>
    typeof field === 'string' ? field.slice(0, MAX_ERROR_CHARS) : '';
  const error: RunError = { name: text(name) || 'Error', message: text(message) };
  if (Number.isSafeInteger(line)) error.line = line;
  if (Number.isSafeInteger(column)) error.column = column;
  if (text(stack)) error.stack = text(stack);
  return { status: 'error', error };
}
