// Gives errors Node's messages, lines and stacks, so that a model can fix its program in one try.
import { currentProgram, language, PROGRAM_FILE, type ErrorReport } from '../core/core.unit.ts';
import { reword } from './messages.ts';
import { Part } from './parts.ts';
import { placeAt, type Place } from './place.ts';
import * as stacks from './stack.ts';
import type { StackFrame } from './stack.ts';

export { setColumnMap } from './stack.ts';
export { readUnknown } from './suggest.ts';

const MAX_CAUSES = 5;

/** The syntax errors that a parser other than the engine's has placed. */
const syntaxFrames = new WeakMap<object, StackFrame[]>();

const inspect = (value: unknown): string =>
  loadUnit<typeof import('../console/console.unit.ts')>('console').show(value);
const headline = (error: object): string => Error.prototype.toString.call(error);

/** An error's stack starts in the constructors of its class, where Node's starts at `new`. */
function withoutConstructors(frames: StackFrame[], errorClass: { name: string }): StackFrame[] {
  const classes: string[] = [];
  for (let kind = errorClass; kind?.name; kind = Object.getPrototypeOf(kind)) {
    classes.push(kind.name);
  }
  const first = frames.findIndex(
    (frame) => stacks.isInGuestCode(frame) && !classes.includes(frame.name),
  );
  return frames.slice(Math.max(first, 0));
}

/** The frames that a user should see. */
function traceOf(error: object, frames: string): StackFrame[] {
  return (
    syntaxFrames.get(error) ??
    stacks.visibleFrames(withoutConstructors(stacks.parseStack(frames), error.constructor))
  );
}

/** `frames` are in the engine's form. */
export const formatStack = (error: object, frames: string): string =>
  headline(error) + traceOf(error, frames).map(stacks.formatFrame).join('');

export function explain(error: Error): void {
  const message = reword(error, stacks.parseStack(language.framesOf(error)));
  if (message) error.message = message;
}

/** Where in the program's JavaScript the engine found a syntax error. */
export function placeInCode(engineError: Error): Place | undefined {
  const frame = stacks.parseStack(language.framesOf(engineError)).find(stacks.isInProgram);
  return frame && stacks.codePlace(stacks.sourceOffset(frame));
}

/** `place` is in the program's JavaScript. */
export function syntaxError(message: string, place: Place): SyntaxError {
  const error = new SyntaxError(message);
  syntaxFrames.set(error, [{ name: '', file: PROGRAM_FILE, ...stacks.textPlace(place) }]);
  return error;
}

/** An import fails before any frame of the program exists, but the message quotes what it names. */
function placeOfImport(message: string): Place | undefined {
  const { code = '', outline = [] } = currentProgram() ?? {};
  const quoted = (message.match(/'[^']+'/g) ?? []).map((name) => name.slice(1, -1));
  for (const name of quoted.reverse()) {
    for (let i = 0; i < outline.length; i += 3) {
      const [kind, start, end] = outline.slice(i, i + 3);
      if (kind !== Part.Import || !code.slice(start, end).includes(name)) continue;
      return stacks.textPlace(placeAt(code, start));
    }
  }
  return undefined;
}

function stackWithCauses(thrown: unknown, depth: number): string {
  if (!(thrown instanceof Error)) return inspect(thrown);
  if (!Object.isFrozen(thrown)) explain(thrown);
  const own = formatStack(thrown, language.framesOf(thrown));
  const causes = thrown instanceof AggregateError ? thrown.errors.slice(0, MAX_CAUSES) : [];
  if (thrown.cause !== undefined) causes.push(thrown.cause);
  if (depth >= MAX_CAUSES) return own;
  const texts = causes.map((cause) => stackWithCauses(cause, depth + causes.length));
  return [own, ...texts].join('\nCaused by: ');
}

function reportValue(thrown: unknown): ErrorReport {
  if (typeof thrown === 'string') return { name: 'Error', message: thrown };
  const { name, message, ...rest } = Object(thrown);
  if (typeof message !== 'string') return { name: 'Error', message: inspect(thrown) };
  const stack = Object.keys(rest).length ? inspect(thrown) : undefined;
  return { name: typeof name === 'string' ? name : 'Error', message, stack };
}

export function report(error: unknown): ErrorReport {
  if (!(error instanceof Error)) return reportValue(error);
  const stack = stackWithCauses(error, 0);
  const message = typeof error.message === 'string' ? error.message : inspect(error.message);
  const frame = traceOf(error, language.framesOf(error)).find(({ file }) => file === PROGRAM_FILE);
  const { line, column } = frame ?? placeOfImport(message) ?? {};
  return { name: String(error.name), message, line, column, stack };
}
