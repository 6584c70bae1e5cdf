// Errors as Node words and places them, so that a model can mend its program at the first try.
import {
  currentProgram,
  defineHidden,
  defineLazy,
  PROGRAM_FILE,
  type ErrorReport,
} from '../core/core.unit.ts';
import { reword } from './messages.ts';
import { Part } from './parts.ts';
import { placeAt, type Place } from './place.ts';
import * as stacks from './stack.ts';
import type { StackFrame } from './stack.ts';

export { setColumnMap } from './stack.ts';
export { readUnknown } from './suggest.ts';

const MAX_CAUSES = 5;

/**
 * For each error that has been explained, a way to the frames that a user should see. The engine
 * never frees an entry whose value refers to its key, so a trace must not hold its error.
 */
const traces = new WeakMap<object, () => StackFrame[]>();

const inspect = (value: unknown): string =>
  loadUnit<typeof import('../console/console.unit.ts')>('console').show(value);
const headline = (error: object): string => Error.prototype.toString.call(error);

function setTrace(error: object, trace: () => StackFrame[]): void {
  traces.set(error, trace);
  defineLazy(error, 'stack', () => headline(error) + trace().map(stacks.formatFrame).join(''));
}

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

export function explain(error: Error): void {
  if (traces.has(error)) return;
  const { stack } = error;
  // Else the program has set it.
  if (typeof stack !== 'string' || (stack && !stack.startsWith('    at '))) return;
  let frames: StackFrame[] | undefined;
  const readFrames = (): StackFrame[] => (frames ??= stacks.parseStack(stack));
  const kind = error.constructor;
  setTrace(error, () => stacks.visibleFrames(withoutConstructors(readFrames(), kind)));
  const message = reword(error, readFrames);
  if (message) error.message = message;
}

export function captureStackTrace(target: object, above?: { name: string }): void {
  const frames = stacks.parseStack(new Error().stack!);
  const skipped = frames.findIndex(({ name }) => name === above?.name) + 1;
  const kind = target.constructor;
  setTrace(target, () => stacks.visibleFrames(withoutConstructors(frames.slice(skipped), kind)));
}

/** Where in the program's JavaScript the engine found a syntax error. */
export function placeInCode(refusal: Error): Place | undefined {
  const frame = stacks.parseStack(refusal.stack ?? '').find(stacks.isInProgram);
  return frame && stacks.codePlace(stacks.sourceOffset(frame));
}

/** `place` is in the program's JavaScript. */
export function syntaxError(message: string, place: Place): SyntaxError {
  const error = new SyntaxError(message);
  setTrace(error, () => [{ name: '', file: PROGRAM_FILE, ...stacks.textPlace(place) }]);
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
  explain(thrown);
  const own = headline(thrown) + (traces.get(thrown)?.() ?? []).map(stacks.formatFrame).join('');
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

export function report(thrown: unknown): ErrorReport {
  if (!(thrown instanceof Error)) return reportValue(thrown);
  // A frozen error can be neither reworded nor given a stack.
  const error = Object.isFrozen(thrown) ? thaw(thrown) : thrown;
  const stack = stackWithCauses(error, 0);
  const message = typeof error.message === 'string' ? error.message : inspect(error.message);
  const frame = traces
    .get(error)?.()
    .find(({ file }) => file === PROGRAM_FILE);
  const { line, column } = frame ?? placeOfImport(message) ?? {};
  return { name: String(error.name), message, line, column, stack };
}

function thaw(error: Error): Error {
  const copy = Object.create(Object.getPrototypeOf(error));
  for (const key of Reflect.ownKeys(error)) defineHidden(copy, key, Reflect.get(error, key));
  return copy;
}
