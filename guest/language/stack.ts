// The engine's stacks, traced back to the text as given.
import { currentProgram, PROGRAM_FILE } from '../core/core.unit.ts';
import { offsetOfEnginePlace, placeAt, type ColumnMap, type Place } from './place.ts';
import { nodeOffset } from './sites.ts';

export interface StackFrame extends Place {
  name: string;
  /** `native` for a built-in, and `<input>` for text that was parsed or evaluated. */
  file: string;
  /** In the compiled source, where that is known better than the engine says. */
  offset?: number;
}

/** A stack that overflowed has thousands. */
const MAX_LINES_READ = 40;
const MAX_FRAMES_SHOWN = 10;
const FRAME = /^ {4}at (?:(.*?) \()?(?:(native)|(.+):(\d+):(\d+))\)?$/;
const UNNAMED = ['', '<anonymous>', '<eval>', 'default'];

let columnInText: ColumnMap = (_, column) => column;

/** For a program that was rewritten before it was compiled, as TypeScript is. */
export function setColumnMap(map: ColumnMap): void {
  columnInText = map;
}

/** The runtime's own frames have no place, and so drop out. */
export function parseStack(stack: string): StackFrame[] {
  const frames: StackFrame[] = [];
  for (const text of stack.split('\n', MAX_LINES_READ)) {
    const [found, name = '', native, file, line, column] = FRAME.exec(text) ?? [];
    if (found) frames.push({ name, file: native ?? file, line: +line, column: +column });
  }
  return frames;
}

export const isInProgram = (frame: StackFrame): boolean =>
  frame.file === PROGRAM_FILE && currentProgram() !== undefined;
export const isInGuestCode = ({ file }: StackFrame): boolean =>
  file !== 'native' && file !== '<input>';

/** Where a frame of the program is in the compiled source. */
export const sourceOffset = (frame: StackFrame): number =>
  frame.offset ?? offsetOfEnginePlace(currentProgram()!.source, frame);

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
  const place = isInProgram(frame) && codePlace(nodeOffset(sourceOffset(frame)));
  return place ? { ...frame, ...textPlace(place) } : frame;
}

/** The frames that a user should see. */
export const visibleFrames = (frames: StackFrame[]): StackFrame[] =>
  frames.filter(isInGuestCode).slice(0, MAX_FRAMES_SHOWN).map(traceBack);

export function formatFrame({ name, file, line, column }: StackFrame): string {
  const place = `${file}:${line}:${column}`;
  return `\n    at ${UNNAMED.includes(name) ? place : `${name} (${place})`}`;
}
