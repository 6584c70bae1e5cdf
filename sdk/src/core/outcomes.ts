/** The outcomes of runs that the SDK itself ends. The messages are those of the hutch program. */
import type { Caps, Limit, RunError, RunOutcome } from './types.ts';

export type Failure = Extract<RunOutcome, { error: RunError }>;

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

export const ABORTED: Failure = {
  status: 'aborted',
  error: { name: 'AbortError', message: 'The run was aborted' },
};
