// Changes to a program's text that leave everything on its line.
import { offsetAt, placeAt, type ColumnMap } from './place.ts';

/** Puts `text`, which has no line break, in place of a stretch of the code. */
export type Edit = [start: number, end: number, text: string];

export interface Rewritten {
  code: string;
  /** From a place in `code` to its column before the edits. */
  columnBefore: ColumnMap;
}

export const insertion = (at: number, text: string): Edit => [at, at, text];

export const followedBy = (first: Rewritten, second: Rewritten): Rewritten => ({
  code: second.code,
  columnBefore: (line, column) => first.columnBefore(line, second.columnBefore(line, column)),
});

/** Edits at one place keep their order. */
export function applyEdits(original: string, given: Edit[]): Rewritten {
  const edits = given
    .map(([start, end, text]): Edit => {
      const lineBreaks = original.slice(start, end).replace(/[^\n]/g, '');
      return [start, end, text + lineBreaks];
    })
    .sort((a, b) => a[0] - b[0]);
  let code = '';
  let copied = 0;
  for (const [start, end, text] of edits) {
    code += original.slice(copied, start) + text;
    copied = end;
  }
  code += original.slice(copied);

  function columnBefore(line: number, column: number): number {
    let offset = offsetAt(code, { line, column });
    for (const [start, end, text] of edits) {
      if (offset < start + text.length) return placeAt(original, Math.min(offset, start)).column;
      offset += end - start - text.length;
    }
    return placeAt(original, offset).column;
  }
  return { code, columnBefore };
}
