// The program's frames in a browser's stack, as the native engine would write them.

/** Not imported: the core asks for this file's functions while it loads. */
type Core = typeof import('../../../../guest/core/core.unit.ts');

/** `at name (program:1:2)` in Chromium, and `name@program:1:2` elsewhere. */
const FRAME =
  /^(?: {4}at (?:async |new )?(?:(\S+) \()?|([^@\s]*)@)program(-module)?:(\d+):(\d+)\)?$/gm;
const known = new WeakMap<object, string>();

function restateFrame([, name, otherName, isModule, row, column]: string[]): string {
  const { currentProgram, PROGRAM_FILE } = loadUnit<Core>('core');
  const line = Number(row) - (isModule ? 1 : 0);
  const lines = currentProgram()?.source.split('\n', line) ?? [];
  // The engine counts a column in bytes.
  const before = new TextEncoder().encode(lines[line - 1]?.slice(0, Number(column) - 1));
  const shown = (name ?? otherName ?? '').replace(/^(eval|\$out\.default)$/, '');
  return `    at ${shown || '<anonymous>'} (${PROGRAM_FILE}:${line}:${before.length + 1})\n`;
}

export function framesOf(error: Error): string {
  if (!known.has(error))
    known.set(error, Array.from(String(error.stack).matchAll(FRAME), restateFrame).join(''));
  return known.get(error)!;
}

/** A browser does not tell where in evaluated source a syntax error is. */
export function placeInFile(error: SyntaxError, fileName: string): void {
  known.set(error, `    at ${fileName}:?\n`);
}
