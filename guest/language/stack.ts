// The engine's stacks, traced back to the text as given.
import { currentProgram, PROGRAM_FILE } from '../core/core.unit.ts';
import { offsetOfEnginePlace, placeAt, type ColumnMap, type Place } from './place.ts';

export interface StackFrame extends Place {
  name: string;
  /** `native` for a built-in, and `<input>` for text that was parsed or evaluated. */
  file: string;
}

const FRAME = /^ {4}at (?:(.*?) \()?(?:(native)|(.+):(\d+):(\d+))\)?$/;
const UNNAMED = ['', '<anonymous>', '<eval>', 'default'];

let columnInText: ColumnMap = (_, column) => column;

/** For a program that was rewritten before it was compiled, as TypeScript is. */
export function setColumnMap(map: ColumnMap): void {
  columnInText = map;
}

export function parseStack(stack: string): StackFrame[] {
  const frames: StackFrame[] = [];
  for (const text of stack.split('\n')) {
    const [found, name = '', native, file, line, column] = FRAME.exec(text) ?? [];
    // The code of a session's earlier runs keeps the names that it was compiled under.
    const shownFile = file && file === currentProgram()?.file ? PROGRAM_FILE : file;
    if (found) frames.push({ name, file: native ?? shownFile, line: +line, column: +column });
  }
  return frames;
}

export const isInProgram = (frame: StackFrame): boolean =>
  frame.file === PROGRAM_FILE && currentProgram() !== undefined;
export const isInGuestCode = ({ file }: StackFrame): boolean =>
  file !== 'native' && file !== '<input>';

/** Where a frame of the program is in the compiled source. */
export const sourceOffset = (frame: StackFrame): number =>
  offsetOfEnginePlace(currentProgram()!.source, frame);

/** From the compiled source to the JavaScript that it was made of. Undefined past its end. */
export function codePlace(offset: number): Place | undefined {
  const { code, insertions } = currentProgram()!;
  for (const [at, text] of insertions) {
    if (offset > at) offset = Math.max(at, offset - text.length);
  }
  return offset > code.length ? undefined : placeAt(code, offset);
}

/** From the JavaScript to the text as given. */
export const textPlace = ({ line, column }: Place): Place => ({
  line,
  column: columnInText(line, column),
});

function traceBack(frame: StackFrame): StackFrame {
  const place = isInProgram(frame) && codePlace(sourceOffset(frame));
  return place ? { ...frame, ...textPlace(place) } : frame;
}

/** The frames that a user should see. */
export const visibleFrames = (frames: StackFrame[]): StackFrame[] =>
  frames.filter(isInGuestCode).map(traceBack);

export function formatFrame({ name, file, line, column }: StackFrame): string {
  const place = `${file}:${line}:${column}`;
  return `\n    at ${UNNAMED.includes(name) ? place : `${name} (${place})`}`;
}
