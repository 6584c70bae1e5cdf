// What the run result says of something that was thrown. The work is in language/errors.unit.ts.
import { Error, String, unbind } from './builtins.ts';
import { lazyUnit, type ErrorReport, type Units } from './units.ts';

/** At six bytes of JSON each, the name, message and stack together stay within an error frame's limit. */
const MAX_CHARS = 32768;
const slice = unbind(String.prototype.slice);
let unit: Units['errors'] | undefined;

export const errors = (): Units['errors'] => (unit ??= lazyUnit('errors'));

/** Gives an error the message and the stack that Node would have. Never throws. */
export function explainError(thrown: unknown): void {
  try {
    if (thrown instanceof Error) errors().explain(thrown);
  } catch {
    // The error stays as the engine made it.
  }
}

function cut(text: string): string {
  if (text.length <= MAX_CHARS) return text;
  return `${slice(text, 0, MAX_CHARS)}… (${text.length - MAX_CHARS} more characters)`;
}

/** For a program that has broken the built-ins which a full report needs. */
function bareReport(thrown: unknown): ErrorReport {
  try {
    if (!(thrown instanceof Error)) return { name: 'Error', message: String(thrown) };
    return { name: String(thrown.name), message: String(thrown.message) };
  } catch {
    return { name: 'Error', message: 'Something was thrown that cannot be turned into text' };
  }
}

export function describeError(thrown: unknown): ErrorReport {
  let report;
  try {
    report = errors().report(thrown);
  } catch {
    report = bareReport(thrown);
  }
  const { name, message, line, column, stack } = report;
  const fields = { name: cut(name), message: cut(message), stack: stack && cut(stack) };
  return { __proto__: null, ...fields, line, column } as ErrorReport;
}
