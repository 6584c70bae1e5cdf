/** The ways in which a Worker ends its run badly. */
import { limited, type Failure } from '../core/outcomes.ts';
import type { RunError } from '../core/types.ts';
import { valueOf } from './json.ts';
import type { Json } from './messages.ts';

const MAX_ERROR_CHARS = 40_000;

export const crashed = (why: string): Failure => limited('crash', `The Worker failed: ${why}`);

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
