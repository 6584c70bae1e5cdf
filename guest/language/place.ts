// Lines and columns, both counted from 1.

export interface Place {
  line: number;
  column: number;
}

/** Gives the column that a place had before its text was rewritten. */
export type ColumnMap = (line: number, column: number) => number;

export function placeAt(text: string, offset: number): Place {
  const lines = text.slice(0, offset).split('\n');
  return { line: lines.length, column: lines[lines.length - 1].length + 1 };
}

export function offsetAt(text: string, { line, column }: Place): number {
  let offset = 0;
  for (let i = 1; i < line; i++) offset = text.indexOf('\n', offset) + 1;
  return offset + column - 1;
}

/** The engine counts a column in bytes of UTF-8. */
export function offsetOfEnginePlace(text: string, { line, column }: Place): number {
  let offset = offsetAt(text, { line, column: 1 });
  for (let bytes = 1; bytes < column; offset++) {
    const unit = text.charCodeAt(offset);
    const isSurrogate = unit >= 0xd800 && unit < 0xe000;
    bytes += unit < 0x80 ? 1 : unit < 0x800 || isSurrogate ? 2 : 3;
  }
  return offset;
}
