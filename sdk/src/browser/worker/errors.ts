// guest/language/errors.unit.ts, for stacks that are in a browser's form.
import { currentProgram, defineHidden, PROGRAM_FILE } from '../../../../guest/core/core.unit.ts';
import * as shared from '../../../../guest/language/errors.unit.ts';

/** `at name (program:1:2)` in Chromium, and `name@program:1:2` elsewhere. */
const FRAME =
  /^(?: {4}at (?:async |new )?(?:(\S+) \()?|([^@\s]*)@)program(-module)?:(\d+):(\d+)\)?$/gm;
const MAX_CAUSE_DEPTH = 5;
const restated = new WeakSet<object>();

function restateFrame([, name, otherName, isModule, row, column]: string[]): string {
  const line = Number(row) - (isModule ? 1 : 0);
  // The shared code counts columns in code points.
  const lines = currentProgram()?.source.split('\n', line) ?? [];
  const before = lines[line - 1]?.slice(0, Number(column) - 1) ?? '';
  const shown = (name ?? otherName ?? '').replace(/^(eval|\$out\.default)$/, '');
  return `    at ${shown || '<anonymous>'} (${PROGRAM_FILE}:${line}:${[...before].length + 1})\n`;
}

/** Leaves only the program's frames in the stack, as the native engine would write them. */
function restate(error: unknown, depth = 0): void {
  if (!(error instanceof Error) || restated.has(error) || depth > MAX_CAUSE_DEPTH) return;
  restated.add(error);
  const frames = Array.from(String(error.stack).matchAll(FRAME), restateFrame);
  if (frames.length > 0 && Object.isExtensible(error))
    defineHidden(error, 'stack', frames.join(''));
  const causes = error instanceof AggregateError ? error.errors : [];
  for (const cause of [error.cause, ...causes]) restate(cause, depth + 1);
}

export const errors: typeof shared = {
  ...shared,
  explain(error) {
    restate(error);
    shared.explain(error);
  },
  report(thrown) {
    restate(thrown);
    return shared.report(thrown);
  },
  captureStackTrace(target) {
    const error = new Error();
    restate(error);
    defineHidden(target, 'stack', error.stack);
    restated.add(target);
    shared.explain(target as Error);
  },
  /** A browser's own message already names the function that is missing. */
  readUnknown: () => undefined,
};
